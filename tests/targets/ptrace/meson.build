targets += {'sensitive': {'sources': files('sensitive.c')}}
