# The entry points. Each first installs the Debian packages that it lacks.
JOBS ?= $(shell nproc)
PREFIX ?= /usr/local

.PHONY: all demo test lint install package bench sanitize sanitize-threads fuzz configure clean

all: configure
	cmake --build build -j $(JOBS)

demo: all
	build/faultline run --nemesis partition,clock --read-consistency one --write-consistency one

test: lint
	scripts/install-packages.sh cassandra test
	cmake --build build -j $(JOBS) --target faultline tests
	ctest --test-dir build --output-on-failure

lint: configure
	scripts/install-packages.sh lint
	JOBS=$(JOBS) scripts/lint.sh

install: all
	cmake --install build --prefix $(PREFIX)

package: all
	scripts/install-packages.sh package
	cd build && cpack

# Also needs go and cargo, to install the peers. PARTS names some of the scripts in bench/.
bench: all
	scripts/install-packages.sh cassandra bench
	cmake --build build -j $(JOBS) --target generate-history measure-sensitivity
	bench/all.sh $(PARTS)

# $(call build_with_clang,DIRECTORY,SANITIZERS,TARGETS)
define build_with_clang
	scripts/install-packages.sh build sanitize
	cmake -S . -B build/$(1) -G Ninja --log-level=WARNING -DCMAKE_CXX_COMPILER=clang++-22 \
	  -DCMAKE_BUILD_TYPE=Debug -DCMAKE_CXX_FLAGS_DEBUG="-O1 -gline-tables-only" \
	  -DCMAKE_CXX_FLAGS="-fsanitize=$(2) -fno-sanitize-recover=all"
	cmake --build build/$(1) -j $(JOBS) --target $(3)
endef
MEMORY_CHECKS = address$(comma)undefined$(comma)fuzzer-no-link
comma = ,
THREADED = runtime cluster e2e_check e2e_run

sanitize:
	$(call build_with_clang,sanitized,$(MEMORY_CHECKS),faultline tests)
	scripts/install-packages.sh cassandra test
	ctest --test-dir build/sanitized --output-on-failure

sanitize-threads:
	$(call build_with_clang,threads,thread,$(THREADED:%=test_%))
	scripts/install-packages.sh cassandra
	for name in $(THREADED); do build/threads/tests/test_$$name || exit; done

fuzz:
	$(call build_with_clang,sanitized,$(MEMORY_CHECKS),fuzzer)
	scripts/fuzz.sh

configure:
	@scripts/install-packages.sh build
	@cmake -S . -B build -G Ninja --log-level=WARNING

clean:
	rm -rf build
