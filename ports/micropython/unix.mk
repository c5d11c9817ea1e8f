# Upstream's Makefile for the Unix port, with this port's settings. The build and the checks
# both read it, so that the checks compile with the flags of the shipped program.

# Upstream's choice without -Os: the optimisation level is the compiler wrapper's.
override COPT = -DNDEBUG -fdata-sections -ffunction-sections

# The tarball's submodules are empty. Berkeley DB has no stand-in, mbedTLS is a port of its own,
# and of the frozen modules only asyncio is in the tree. MPY_LIB_DIR need only hold a README.md.
override MICROPY_PY_BTREE = 0
override MICROPY_SSL_MBEDTLS_SYSTEM = 1
FROZEN_MANIFEST = $(TOP)/extmod/asyncio/manifest.py
override MPY_LIB_DIR = $(TOP)/lib

# A static program cannot load a library.
override MICROPY_PY_FFI = $(if $(filter static,$(LOONGSMITH_SYSTEM)),0,1)
MICROPY_GCREGS_ASM = $(if $(filter c,$(OPT_GC_HELPER)),0,1)

# Symbols let the audit and the checks name functions.
STRIPFLAGS_EXTRA = --strip-debug

include Makefile

# Debug information would put the tree's path into the build ID.
CFLAGS := $(filter-out -g,$(CFLAGS))

.PHONY: print-cflags
print-cflags:
	@echo $(CFLAGS)
