# Everything is written to $(O). Plain `make` never installs anything; the targets in tests/Makefile
# install the packages that they need.
O ?= out
CLANG ?= clang
BPFTOOL ?= $(firstword $(shell PATH="$$PATH:/usr/sbin:/sbin" command -v bpftool) bpftool)
PKG_CONFIG ?= pkg-config
CFLAGS ?= -O2 -g

LIBRARIES := libbpf libelf libdw libtraceevent libzstd zlib jansson ncursesw
WARNINGS := -Wall -Wextra -Wshadow -Wconversion -Wformat=2 -Wundef -Wvla -Wwrite-strings \
	-Wstrict-prototypes -Wmissing-prototypes -Wpointer-arith $(if $(WERROR),-Werror)
# The warnings are not for libraries' headers, nor for the skeletons, which are generated.
PROJECT_CFLAGS = -std=gnu11 -D_GNU_SOURCE -I. -isystem $(O)/bpf $(WARNINGS) \
	$(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags-only-I $(LIBRARIES)))
PROJECT_LIBS = $(shell $(PKG_CONFIG) --libs $(LIBRARIES)) -liberty -lm
BPF_CFLAGS = -target bpf -mcpu=v3 -O2 -g -ffreestanding -std=gnu11 -I. -Wall -Wextra -Wshadow \
	-fdebug-prefix-map=$(CURDIR)=. $(if $(WERROR),-Werror) $(shell $(PKG_CONFIG) --cflags libbpf)

# $(call objects,DIR/) lists the objects that DIR/Build names, and those of the directories it names.
objects = $(foreach item,$(eval obj-y :=)$(eval include $(1)Build)$(obj-y),$\
	$(if $(filter %/,$(item)),$(call objects,$(1)$(item)),$(1)$(item)))

OBJECTS := $(addprefix $(O)/,$(call objects,))
SKELETONS := $(bpf-y:%.bpf.o=$(O)/%.skel.h)

.PHONY: all clean check-tools
.DELETE_ON_ERROR:
.SECONDARY:
.DEFAULT_GOAL := all

all: $(O)/lockstat

$(O)/lockstat: $(OBJECTS)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(PROJECT_LIBS) $(LDLIBS)

$(O)/%.o: %.c Makefile | check-tools
	@mkdir -p $(@D)
	$(CC) $(PROJECT_CFLAGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

$(O)/util/live/probe.o: $(SKELETONS)
# The compiler does not know of the files that the assembler embeds.
$(O)/util/report/html.o: $(wildcard util/report/html/*)

# Linking drops the DWARF, which the kernel has no use for, and keeps the BTF.
$(O)/%.bpf.o: %.bpf.c Makefile | check-tools
	@mkdir -p $(@D)
	$(CLANG) $(BPF_CFLAGS) -MMD -MP -MT $@ -MF $(@:.o=.d) -c -o $@.unlinked $<
	$(BPFTOOL) gen object $@ $@.unlinked

$(O)/%.skel.h: $(O)/%.bpf.o
	$(BPFTOOL) gen skeleton $< name $(notdir $*)_bpf > $@

check-tools:
	@$(PKG_CONFIG) --exists $(LIBRARIES) && command -v $(CLANG) > /dev/null && \
		command -v $(BPFTOOL) > /dev/null || { \
		echo "A tool or library is missing: run tools/scripts/install-packages build" >&2; \
		exit 1; }

clean:
	rm -rf $(O)

include tests/Makefile
-include $(OBJECTS:.o=.d) $(bpf-y:%.o=$(O)/%.d)
