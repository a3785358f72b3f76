targets += {'shop': {'sources': files('shop.c')}}
