# GCC's own Makefile needs the tree of a whole compiler build. All that it takes from there is in `headers` below.

# On a 64-bit target, `di` in these names means 128 bits and `si` 64.
INTEGER = muldi3 negdi2 lshrdi3 ashldi3 ashrdi3 cmpdi2 ucmpdi2 divdi3 moddi3 divmoddi4 udivdi3 umoddi3 udivmoddi4
TRAPPING = absvsi2 absvdi2 addvsi3 addvdi3 subvsi3 subvdi3 mulvsi3 mulvdi3 negvsi2 negvdi2
BITS = clz popcount_tab $(foreach name,ffs clz ctz clrsb popcount parity bswap,$(name)si2 $(name)di2)
FLOAT = $(foreach m,s d t,powi$(m)f2 mul$(m)c3 div$(m)c3) $(foreach m,sf df,fix$(m)di fixuns$(m)di floatdi$(m) floatundi$(m))
# The CPU has no `long double`.
SOFT = addtf3 subtf3 multf3 divtf3 negtf2 eqtf2 getf2 letf2 unordtf2 extendsftf2 extenddftf2 trunctfsf2 trunctfdf2 \
	$(foreach m,si di ti,fixtf$(m) fixunstf$(m) float$(m)tf floatun$(m)tf)

OBJECTS = $(patsubst %,_%.o,$(INTEGER) $(TRAPPING) $(BITS) $(FLOAT) clear_cache) $(SOFT:=.o)
FLAGS = -fbuilding-libgcc -fvisibility=hidden -fno-stack-protector -DIN_GCC -DIN_LIBGCC2 -Dinhibit_libc \
	-Iheaders -Ilibgcc -Ilibgcc/config/loongarch -Igcc -Iinclude

$(PREFIX)/lib/libgcc.a: $(OBJECTS)
	mkdir -p $(@D)
	$(AR) rcsD $@ $^

_%.o: | headers
	$(CC) $(FLAGS) -fexceptions -fnon-call-exceptions -DL_$* -c libgcc/libgcc2.c -o $@

%.o: libgcc/soft-fp/%.c | headers
	$(CC) $(FLAGS) -c $< -o $@

headers:
	mkdir $@
	touch $@/coretypes.h $@/libgcc_tm.h $@/auto-target.h
	printf '%s\n' '#define USED_FOR_TARGET' '#include "ansidecl.h"' >$@/tconfig.h
	printf '%s\n' '#define MIN_UNITS_PER_WORD 8' '#define CLEAR_INSN_CACHE(start, end) __asm__ volatile ("ibar 0")' >$@/tm.h
