LDLIBS += -ltomlplusplus
