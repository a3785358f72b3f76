targets += {'deny-perf': {'sources': files('deny_perf.c')}}
