# The targets for trying, testing and checking lockstat, included by the top Makefile. Each installs
# the packages that it needs and then builds, which takes a second make: the first has already asked
# pkg-config about libraries that may not have been there.
INSTALL_PACKAGES := tools/scripts/install-packages
PYTHON ?= /usr/bin/python3 -B
JOBS = $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc))
SUBMAKE = $(MAKE) --no-print-directory -s $(JOBS)
SANITIZE := -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
FOR_ARM64 = tools/scripts/cross arm64 $(SUBMAKE) O=$(O)/arm64 HOST_LOCKSTAT=$(O)/lockstat
VM_KERNELS ?= 6.1 6.12 6.12-rt 7.2 6.12-arm64
HAS_ARM64_GUEST = $(filter %-arm64,$(VM_KERNELS))
SOURCE_BUILT = $(filter 64k-%,$(VM_KERNELS))
FUZZ_TARGETS := profile elf go kernel process options perf_data
SECONDS ?= 600
export LOCKSTAT_OUT := $(abspath $(O))

UNIT_OBJECTS := $(addprefix $(O)/,$(call objects,tests/unit/))
WORKLOAD_OBJECTS := $(addprefix $(O)/,$(call objects,tests/workloads/))
BENCH_OBJECTS := $(addprefix $(O)/,$(call objects,tests/bench/))
FUZZ_SUPPORT := $(O)/tests/fuzz/support.o $(O)/tests/fuzz/printing.o
FUZZ_OBJECTS := $(FUZZ_TARGETS:%=$(O)/tests/fuzz/%.o) $(FUZZ_SUPPORT)

WITH_SUBMAKE := demo arm64 test test-binaries test-real test-real-quick test-viewers guest-modules test-vm test-lockdep test-package test-debootstrap stress bench fuzz lint
.PHONY: $(WITH_SUBMAKE) test-all format objects unit-programs test-programs static-checks

# Two makes must not write one file at once. The second make is still parallel.
ifneq ($(filter $(WITH_SUBMAKE),$(MAKECMDGOALS)),)
.NOTPARALLEL:
endif

$(eval $(call record,test-link,LDFLAGS LDLIBS OBJECTS UNIT_OBJECTS WORKLOAD_OBJECTS BENCH_OBJECTS))
$(addprefix $(O)/,tests/unit-tests tests/workload static/workload tests/bench-helper $(FUZZ_TARGETS)): \
	$(O)/test-link.used

# $(call replaced,OBJECTS) gives the linker's options for what they replace: see tests/replace.h.
replaced = $$(nm $(1) | sed -n 's/.* T __wrap_/-Wl,--wrap=/p')

$(O)/tests/unit-tests: $(UNIT_OBJECTS) $(filter-out %/lockstat.o,$(OBJECTS))
	$(call link,$(PROJECT_LIBS) $(shell $(PKG_CONFIG) --libs check)) $(call replaced,$(UNIT_OBJECTS))

# The probes read a key as words, whatever its members are.
$(O)/tests/unit/fake/kernel.o: PROJECT_CFLAGS += -fno-strict-aliasing

$(O)/tests/workload: $(WORKLOAD_OBJECTS)
	$(call link,-pthread)

$(O)/static/workload: $(WORKLOAD_OBJECTS)
	@mkdir -p $(@D)
	$(call link,-static -pthread)

$(O)/tests/bench-helper: $(BENCH_OBJECTS)
	$(call link,$(PROJECT_LIBS))

$(BENCH_OBJECTS): $(O)/tests/bench/empty.skel.h
$(O)/tests/bench/empty.bpf.o:
$(BENCH_OBJECTS): PROJECT_CFLAGS += -I$(O)/tests/bench

# Only for `make fuzz`, which sets the compiler.
$(FUZZ_TARGETS:%=$(O)/%): $(O)/%: $(O)/tests/fuzz/%.o $(FUZZ_SUPPORT) \
		$(filter-out %/lockstat.o,$(OBJECTS))
	$(call link,$(PROJECT_LIBS)) $(call replaced,$<)

# The programs with user locks are built as a distribution would build them, whatever CC and
# CFLAGS say.
USER_SOURCE := tests/workloads/user
USER_OUT := $(O)/tests/user
USER_FLAGS := -O2 -g -fomit-frame-pointer -pthread -Wl,--build-id -Wno-missing-field-initializers \
	$(if $(filter aarch64,$(PORT)),-mbranch-protection=standard)
USER_CC = $(CROSS_COMPILE)gcc -std=gnu11 -D_GNU_SOURCE -I. $(WARNINGS) $(USER_FLAGS)
USER_CXX = $(CROSS_COMPILE)g++ -std=c++17 -I. -Wall -Wextra $(if $(WERROR),-Werror) $(USER_FLAGS)
USER_WAITS := $(addprefix $(USER_SOURCE)/,waits.c locks.c futexes.c stacks.c processes.c kernel.c) $(USER_OUT)/scene.o
USER_PROGRAMS := $(addprefix $(USER_OUT)/,waits waits-fixed guards-O2 guards-O0 loads holds blame causes naps handoffs gates flood narrow \
	shipped shipped-in-parts shipped-in-library \
	libfirst.so libother.so late.so $(addprefix stripped/,libbare.so liblinked.so libbyid.so))

$(USER_OUT)/scene.o: $(USER_SOURCE)/scene.c $(USER_SOURCE)/scene.h util/base/clock.h
	@mkdir -p $(@D)
	$(USER_CC) -fPIE -c -o $@ $<

$(USER_OUT)/waits: $(USER_WAITS)
	$(USER_CC) -fPIE -pie -o $@ $^

$(USER_OUT)/waits-fixed: $(USER_WAITS)
	$(USER_CC) -fno-PIE -no-pie -o $@ $^

$(addprefix $(USER_OUT)/,loads holds blame causes naps handoffs gates flood): $(USER_OUT)/%: $(USER_SOURCE)/%.c $(USER_OUT)/scene.o
	$(USER_CC) -o $@ $^

$(USER_OUT)/shipped-in-parts: LAYOUT := -Wl,--section-start=movable=0x800000
$(USER_OUT)/libshipped.so: LAYOUT := -fPIC -shared
$(addprefix $(USER_OUT)/,shipped shipped-in-parts libshipped.so): $(USER_SOURCE)/shipped.c
	@mkdir -p $(@D)
	$(USER_CC) $(LAYOUT) -o $@ $<

$(USER_OUT)/shipped-in-library: $(USER_OUT)/libshipped.so
	$(USER_CC) -L$(@D) -lshipped -Wl,-rpath,'$$ORIGIN' -o $@

NARROW_TARGET = $(if $(filter aarch64,$(PORT)),armv7-linux-gnueabi,i686-linux-gnu)
NARROW_FORMAT = $(if $(filter aarch64,$(PORT)),armelf_linux_eabi,elf_i386)
$(USER_OUT)/narrow: $(USER_SOURCE)/narrow.c
	@mkdir -p $(@D)
	$(CLANG) --target=$(NARROW_TARGET) $(WARNINGS) -O2 -fno-pic -ffreestanding -c -o $@.o $<
	$(CROSS_COMPILE)ld -m $(NARROW_FORMAT) -e begin -o $@ $@.o

$(USER_OUT)/late.so: $(USER_SOURCE)/late.c
	@mkdir -p $(@D)
	$(USER_CC) -fPIC -shared -o $@ $<

# Unoptimised, each guard has a frame of its own.
$(USER_OUT)/guards-O%: $(USER_SOURCE)/guards.cpp $(USER_OUT)/scene.o
	$(USER_CXX) -O$* -o $@ $^

$(USER_OUT)/lib%.so: $(USER_SOURCE)/plugin.c $(USER_SOURCE)/scene.h
	@mkdir -p $(@D)
	$(USER_CC) -DWAITER=wait_in_$* -fno-toplevel-reorder -fPIC -shared -o $@ $<

# Named here, or make would delete them as intermediate files.
$(addprefix $(USER_OUT)/,libbare.so liblinked.so libbyid.so):

# The debug file is out of lockstat's sight until a test copies it to one of the usual places.
$(USER_OUT)/stripped/lib%.so: $(USER_OUT)/lib%.so
	@mkdir -p $(@D)/symbols
	$(CROSS_COMPILE)objcopy --only-keep-debug $< $(@D)/symbols/lib$*.debug
	$(CROSS_COMPILE)objcopy --strip-all --add-gnu-debuglink=$(@D)/symbols/lib$*.debug $< $@

# Seeds for the ELF readers, in forms that the programs above do not have.
FUZZ_SAMPLES := $(addprefix $(O)/tests/fuzz/,dwarf-4.so compressed.so debug-frame.so libc.so \
	no-frames.so zstd.so split.so)
MORE_FUZZ_SAMPLES := $(addprefix $(O)/tests/fuzz/,mini.so split.dwp)
$(O)/tests/fuzz/dwarf-4.so: SAMPLE_FLAGS := -gdwarf-4
$(O)/tests/fuzz/compressed.so: SAMPLE_FLAGS := -gz -Wl,--build-id=none
$(O)/tests/fuzz/debug-frame.so: SAMPLE_FLAGS := -fno-asynchronous-unwind-tables
$(O)/tests/fuzz/no-frames.so: SAMPLE_FLAGS := -fno-asynchronous-unwind-tables -g0
$(O)/tests/fuzz/zstd.so: SAMPLE_FLAGS := -Wl,--compress-debug-sections=zstd
$(O)/tests/fuzz/split.so: SAMPLE_FLAGS := -gdwarf-4 -gsplit-dwarf
$(O)/tests/fuzz/libc.so: SAMPLE_FLAGS := -Dplugin_enter=mtx_lock -s

$(FUZZ_SAMPLES): $(USER_SOURCE)/plugin.c $(USER_SOURCE)/scene.h
	@mkdir -p $(@D)
	$(USER_CC) -DWAITER=waiter $(SAMPLE_FLAGS) -fPIC -shared -o $@ $<

$(O)/tests/fuzz/split.dwp: $(O)/tests/fuzz/split.so
	dwp -o $@ $<-plugin.dwo

$(O)/tests/fuzz/mini.so: $(O)/tests/fuzz/no-frames.so
	objcopy --only-keep-debug $< $@.symbols
	xz -f --check=none $@.symbols
	objcopy --strip-all --add-section .gnu_debugdata=$@.symbols.xz $< $@

objects: $(OBJECTS)
unit-programs: $(O)/lockstat $(O)/tests/unit-tests
test-programs: unit-programs $(O)/tests/workload $(USER_PROGRAMS)

demo:
	@$(INSTALL_PACKAGES) build
	+@$(SUBMAKE) $(O)/lockstat $(O)/tests/workload
	@tests/demo $(O)

arm64:
	@$(INSTALL_PACKAGES) build arm64
	+@$(SUBMAKE) $(O)/lockstat
	+@$(FOR_ARM64) static deb
	@echo $(O)/arm64/static/lockstat

# ONLY=TEXT runs the tests that have TEXT in their names.
test:
	@$(INSTALL_PACKAGES) build test
	+@$(SUBMAKE) test-programs
	+@$(SUBMAKE) O=$(O)/sanitized CFLAGS='$(SANITIZE)' unit-programs
	@$(PYTHON) tests/run.py --only '$(ONLY)' unit cli live

test-binaries:
	@$(INSTALL_PACKAGES) build test binaries
	@tests/fetch-binaries > /dev/null
	+@$(SUBMAKE) test-programs
	@$(PYTHON) tests/run.py --only '$(ONLY)' binaries

test-real:
	@$(INSTALL_PACKAGES) build test real-quick real
	+@$(SUBMAKE) $(O)/lockstat
	@$(PYTHON) tests/run.py --only '$(ONLY)' real

test-real-quick:
	@$(INSTALL_PACKAGES) build test real-quick
	+@$(SUBMAKE) $(O)/lockstat
	@LOCKSTAT_QUICK=1 $(PYTHON) tests/run.py --only '$(ONLY)' real

test-viewers:
	@$(INSTALL_PACKAGES) build test viewers
	@tests/fetch-prometheus > /dev/null
	@tests/fetch-perfetto > /dev/null
	+@$(SUBMAKE) test-programs
	@$(PYTHON) tests/run.py --only '$(ONLY)' viewers

test-all:
	@tests/all test-real stress test-debootstrap test-lockdep

$(O)/tests/modules/%/known.ko: $(wildcard tests/vm/module/*.c)
	tests/vm/build-module $* $(@D)

guest-modules:
	@$(INSTALL_PACKAGES) build vm $(if $(HAS_ARM64_GUEST),arm64 vm-arm64) $(if $(SOURCE_BUILT),lockdep)
	+@$(SUBMAKE) $(VM_KERNELS:%=$(O)/tests/modules/%/known.ko)
	+@$(if $(HAS_ARM64_GUEST),$(FOR_ARM64) test-programs)

test-vm: guest-modules
	@$(INSTALL_PACKAGES) test
	+@$(SUBMAKE) test-programs
	@tests/vm/matrix '$(ONLY)' $(VM_KERNELS)

test-lockdep:
	@$(INSTALL_PACKAGES) build test vm stress lockdep
	+@$(SUBMAKE) test-programs $(O)/tests/modules/lockdep/known.ko
	@VM_TIMEOUT=5400 VM_MEMORY=6G tests/vm/run lockdep env LOCKSTAT_OUT='$(LOCKSTAT_OUT)' \
		$(PYTHON) tests/run.py --only '$(ONLY)' lockdep stress

test-package:
	@$(INSTALL_PACKAGES) build test vm static deb package arm64 vm-arm64
	+@$(SUBMAKE) deb static test-programs $(O)/static/workload
	+@$(FOR_ARM64) deb static test-programs
	+@$(SUBMAKE) O=$(O)/generic PORT=generic CFLAGS=-O0
	@$(PYTHON) tests/run.py --only '$(ONLY)' package

test-debootstrap:
	@$(INSTALL_PACKAGES) build test deb debootstrap
	+@$(SUBMAKE) deb $(O)/tests/workload
	@$(PYTHON) tests/run.py debootstrap

stress:
	@$(INSTALL_PACKAGES) build test stress
	+@$(SUBMAKE) test-programs
	@$(PYTHON) tests/run.py --only '$(ONLY)' stress

bench:
	@$(INSTALL_PACKAGES) build test stress viewers real real-quick
	+@$(SUBMAKE) $(O)/lockstat $(O)/tests/workload $(O)/tests/bench-helper $(addprefix $(USER_OUT)/,loads holds handoffs)
	@PERF='$(PERF)' ROUNDS='$(ROUNDS)' $(PYTHON) -m tests.bench '$(ONLY)'

FUZZERS = $(addprefix $(O)/fuzz/,$(or $(ONLY),$(FUZZ_TARGETS)))

fuzz:
	@$(INSTALL_PACKAGES) build test fuzz
	+@$(SUBMAKE) $(USER_PROGRAMS) $(FUZZ_SAMPLES) $(MORE_FUZZ_SAMPLES)
	@$(PYTHON) -m tests.fuzz.recordings $(O)/tests/fuzz/recordings
	+@$(SUBMAKE) O=$(O)/fuzz CC=$(CLANG) CFLAGS='$(SANITIZE) -fsanitize=fuzzer' $(FUZZERS)
	@tests/fuzz/run $(SECONDS) $(FUZZERS)

static-checks: test-programs $(O)/tests/bench-helper $(FUZZ_OBJECTS)
	@OBJECTS_IN=$(O) HOST_FLAGS='$(PROJECT_CFLAGS) -I$(O)/tests/bench' BPF_FLAGS='$(BPF_CFLAGS)' tests/lint

# The arm64 build stops at the objects, and borrows this machine's library headers. Neither
# build is run, so neither spends time on debug information.
lint:
	@$(INSTALL_PACKAGES) build lint
	@echo "-Werror, for this machine and for arm64"
	+@$(SUBMAKE) O=$(O)/strict-arm64 WERROR=1 CC=aarch64-linux-gnu-gcc CFLAGS=-O2 objects
	+@$(SUBMAKE) O=$(O)/strict WERROR=1 CFLAGS=-O2 static-checks

format:
	find bpf tools util tests \( -name '*.[ch]' -o -name '*.cpp' \) -exec clang-format -i {} +

-include $(UNIT_OBJECTS:.o=.d) $(WORKLOAD_OBJECTS:.o=.d) $(BENCH_OBJECTS:.o=.d)
-include $(FUZZ_OBJECTS:.o=.d) $(O)/tests/bench/empty.bpf.d
