CXXFLAGS := -Icommon -DU_COMMON_IMPLEMENTATION
objects := $(patsubst %.cpp,%.o,$(wildcard common/*.cpp))
data := $(wildcard data/in/icudt*l.dat)
symbol := $(patsubst data/in/%l.dat,%_dat,$(data))

install: $(objects) data.o
	mkdir "$(PREFIX)/lib"
	$(AR) rcs "$(PREFIX)/lib/libicuuc.a" $(sort $^)
	install -D -m 644 -t "$(PREFIX)/include/unicode" common/unicode/*.h

data.o: $(data)
	printf '.section .rodata\n.balign 16\n.globl %s\n%s: .incbin "%s"\n' $(symbol) $(symbol) $< >data.s
	$(CC) -Wa,--noexecstack -c data.s
