# The targets for trying, testing and checking lockstat, included by the top Makefile. Each installs
# the packages that it needs and then builds, which takes a second make: the first has already asked
# pkg-config about libraries that may not have been there.
INSTALL_PACKAGES := tools/scripts/install-packages
PYTHON ?= /usr/bin/python3 -B
JOBS = $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc))
SUBMAKE = $(MAKE) --no-print-directory -s $(JOBS)
SANITIZE := -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
VM_KERNELS ?= 6.1 6.12 6.12-rt
export LOCKSTAT_OUT := $(abspath $(O))

UNIT_OBJECTS := $(addprefix $(O)/,$(call objects,tests/unit/))
WORKLOAD_OBJECTS := $(addprefix $(O)/,$(call objects,tests/workloads/))
BENCH_OBJECTS := $(addprefix $(O)/,$(call objects,tests/bench/))

.PHONY: demo test test-vm stress bench lint format test-programs unit-programs

$(O)/tests/unit-tests: $(UNIT_OBJECTS) $(filter-out %/lockstat.o,$(OBJECTS))
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(PROJECT_LIBS) $(shell $(PKG_CONFIG) --libs check)

$(O)/tests/workload: $(WORKLOAD_OBJECTS)
	$(CC) $(CFLAGS) $(LDFLAGS) -pthread -o $@ $^

unit-programs: $(O)/lockstat $(O)/tests/unit-tests
test-programs: unit-programs $(O)/tests/workload

demo:
	@$(INSTALL_PACKAGES) build
	@$(SUBMAKE) $(O)/lockstat $(O)/tests/workload
	@tests/demo $(O)

# ONLY=TEXT runs the tests that have TEXT in their names.
test:
	@$(INSTALL_PACKAGES) build test
	@$(SUBMAKE) test-programs
	@$(SUBMAKE) O=$(O)/sanitized CFLAGS='$(SANITIZE)' unit-programs
	@$(PYTHON) tests/run.py --only '$(ONLY)' unit cli live

# The kernel's build wants the source beside its output.
$(O)/tests/modules/%/known.ko: tests/vm/module/known.c
	@mkdir -p $(@D)
	cp $< $(@D)
	echo 'obj-m := known.o' > $(@D)/Kbuild
	env -u MAKEFLAGS -u O -u CFLAGS -u LDFLAGS make -s -C "$$(tests/vm/fetch-kernel $*)/headers" \
		M=$(abspath $(@D)) CONFIG_DEBUG_INFO_BTF_MODULES= KCFLAGS=-Werror modules

test-vm:
	@$(INSTALL_PACKAGES) build test vm
	@$(SUBMAKE) test-programs $(VM_KERNELS:%=$(O)/tests/modules/%/known.ko)
	@tests/vm/matrix '$(ONLY)' $(VM_KERNELS)

stress:
	@$(INSTALL_PACKAGES) build test stress
	@$(SUBMAKE) test-programs
	@$(PYTHON) tests/run.py --only '$(ONLY)' stress

-include $(UNIT_OBJECTS:.o=.d) $(WORKLOAD_OBJECTS:.o=.d) $(BENCH_OBJECTS:.o=.d)
