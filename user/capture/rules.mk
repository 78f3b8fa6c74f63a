LDLIBS += -lz -lzstd -llzma -llz4 -lbz2
