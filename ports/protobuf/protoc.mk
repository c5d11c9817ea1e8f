compiler := src/google/protobuf/compiler
sources := $(filter-out %test.cc %_unittest.cc,$(wildcard $(compiler)/cpp/*.cc)) \
    $(patsubst %,$(compiler)/%.cc,code_generator command_line_interface plugin.pb subprocess zip_writer)
CXXFLAGS := -O1 -DNDEBUG -Isrc

install: protoc
	install -D -t "$(PREFIX)/bin" protoc
	install -D -m 644 -t "$(PREFIX)/lib" _build/libprotobuf.a
	mkdir "$(PREFIX)/include"
	cd src && find google \( -name '*.h' -o -name '*.inc' -o -name '*.proto' \) ! -path '*unittest*' ! -path '*/test*' ! -name '*_test*' \
	    -exec cp --parents -t "$(PREFIX)/include" {} +

protoc: $(PORT_DIR)/protoc.cc $(sources:.cc=.o) _build/libprotobuf.a
	$(CXX) $(CXXFLAGS) $^ -pthread -o $@
