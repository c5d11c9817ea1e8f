# Read after upstream's Makefile by x86-64.sh.

# With TEXT=1 each object file holds its preprocessed source instead of code.
$(OBJ): CFLAGS += -g0 $(if $(TEXT),-E -P)

.PHONY: objects settings
objects: $(OBJ)

settings:
	@printf '%s\n' $(CFLAGS) $(LDFLAGS) $(filter-out %/nlrloong64.o,$(OBJ))
