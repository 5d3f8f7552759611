# The targets that `pgxn install` and other tools for extensions call. CMake does the work.
PG_CONFIG ?= pg_config
BUILD_DIR ?= build

.PHONY: all install uninstall clean

all:
	cmake -S . -B $(BUILD_DIR) -DPG_CONFIG="$$(command -v $(PG_CONFIG))"
	cmake --build $(BUILD_DIR) --parallel "$$(nproc)"

install: all
	cmake --install $(BUILD_DIR)

uninstall:
	cd "$$($(PG_CONFIG) --pkglibdir)" && rm -f pg_offload.so pg_offload_server
	cd "$$($(PG_CONFIG) --sharedir)/extension" && rm -f $(notdir $(wildcard sql/install/*))

clean:
	rm -rf $(BUILD_DIR)
