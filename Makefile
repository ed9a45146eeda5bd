# Everything is written to $(O). Only the targets in tests/Makefile install the packages that they
# need. tools/Documentation/install.md describes the others.
O ?= out
CLANG ?= clang
BPFTOOL ?= $(firstword $(shell PATH="$$PATH:/usr/sbin:/sbin" command -v bpftool) bpftool)
PKG_CONFIG ?= pkg-config
CFLAGS ?= -O2 -g

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
MANDIR ?= $(PREFIX)/share/man
DOCDIR ?= $(PREFIX)/share/doc/lockstat
DATADIR ?= $(PREFIX)/share/lockstat
BASHDIR ?= $(PREFIX)/share/bash-completion/completions
ZSHDIR ?= $(PREFIX)/share/zsh/site-functions
UNITDIR ?= $(PREFIX)/lib/systemd/system
# lockstat prints its own man pages. After a cross build, name one that runs on this machine.
HOST_LOCKSTAT ?= $(O)/lockstat

# An architecture has a port if bpf/arch/ has a file of its name, as the compiler gives that.
PORTS := $(patsubst bpf/arch/%.bpf.h,%,$(sort $(wildcard bpf/arch/*.bpf.h)))
PORT := $(or $(filter $(firstword $(subst -, ,$(shell $(CC) -dumpmachine 2> /dev/null))),$(PORTS)),generic)

LIBRARIES := libbpf libelf libdw libtraceevent libzstd liblzma zlib jansson ncursesw
WARNINGS := -Wall -Wextra -Wshadow -Wconversion -Wformat=2 -Wundef -Wvla -Wwrite-strings \
	-Wstrict-prototypes -Wmissing-prototypes -Wpointer-arith -Werror=switch $(if $(WERROR),-Werror)
# The warnings are not for libraries' headers. This asks pkg-config once, when it is first needed.
LIBRARY_CFLAGS = $(eval LIBRARY_CFLAGS := $$(patsubst -I%,-isystem %,$\
	$$(shell $$(PKG_CONFIG) --cflags-only-I $$(LIBRARIES))))$(LIBRARY_CFLAGS)
# Without the second macro, __u64 is another type on some architectures than in the probes.
PROJECT_CFLAGS = -std=gnu11 -D_GNU_SOURCE -D__SANE_USERSPACE_TYPES__ -I. -I$(O)/bpf $(WARNINGS) $(LIBRARY_CFLAGS)
PROJECT_LIBS = $(shell $(PKG_CONFIG) --libs $(LIBRARIES)) -liberty -lm -pthread
# The probes read a key as words, whatever its members are.
BPF_CFLAGS = -target bpf -mcpu=v3 -O2 -g -ffreestanding -fno-strict-aliasing -std=gnu11 -I. \
	-I$(O)/bpf -Wall -Wextra -Wshadow \
	-fdebug-prefix-map=$(CURDIR)=. $(if $(WERROR),-Werror) $(shell $(PKG_CONFIG) --cflags libbpf)

# $(call objects,DIR/) lists the objects that DIR/Build names, and those of the directories it names.
objects = $(foreach item,$(eval obj-y :=)$(eval include $(1)Build)$(obj-y),$\
	$(if $(filter %/,$(item)),$(call objects,$(1)$(item)),$(1)$(item)))

quote = '$(subst ','\'',$(1))'

# $(call record,NAME,VARIABLES) keeps their values in $(O)/NAME.used, which is rewritten only when one
# changes. Whatever depends on that file is then made again.
define record
$(1)-now := $$(strip $$(foreach name,$(2),$$(name)=$$($$(name))))
ifneq ($$($(1)-now),$$(strip $$(file < $(O)/$(1).used)))
$(O)/$(1).used: FORCE
endif
$(O)/$(1).used:
	@mkdir -p $$(@D)
	@printf '%s\n' $$(call quote,$$($(1)-now)) > $$@
endef

# $(call link,LIBRARIES)
link = $(CC) $(CFLAGS) $(LDFLAGS) -o $@ $(filter %.o,$^) $(1) $(LDLIBS)

OBJECTS := $(addprefix $(O)/,$(call objects,))
SKELETONS := $(bpf-y:%.bpf.o=$(O)/%.skel.h)

.PHONY: all static deb install uninstall clean FORCE
# make's own rules would try to build the folder util/report/html from html.c.
.SUFFIXES:
.DELETE_ON_ERROR:
.DEFAULT_GOAL := all

all: $(O)/lockstat
static: $(O)/static/lockstat

$(eval $(call record,compile,CC CPPFLAGS CFLAGS WERROR PKG_CONFIG))
$(eval $(call record,machine,CC CPPFLAGS PORT PORTS))
$(eval $(call record,bpf,CLANG BPFTOOL WERROR))
$(eval $(call record,link,LDFLAGS LDLIBS OBJECTS))

$(O)/lockstat: $(OBJECTS) $(O)/link.used
	$(call link,$(PROJECT_LIBS))

# A group, since pkg-config's order suits one library at a time.
STATIC_LIBS = -static -Wl,--wrap=dlopen -Wl,--start-group \
	$(shell $(PKG_CONFIG) --static --libs $(LIBRARIES)) -liberty -lm -pthread -Wl,--end-group

$(O)/static/lockstat: $(OBJECTS) $(O)/tools/static.o $(O)/link.used
	@mkdir -p $(@D)
	$(call link,-s $(STATIC_LIBS))

# Any source may include any skeleton. They come first, and the compiler then says who did.
$(O)/%.o: %.c Makefile $(O)/compile.used | $(SKELETONS)
	@mkdir -p $(@D)
	$(CC) $(PROJECT_CFLAGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

# Named here, or make would delete them as intermediate files.
$(SKELETONS) $(bpf-y:%=$(O)/%):

# What the sources need to know of the machine that they are built for.
GENERATED := $(addprefix $(O)/bpf/,call_numbers.h system_calls.h port.bpf.h port_list.h)
$(GENERATED): Makefile $(O)/machine.used
$(O)/bpf/call_numbers.h:
	@$(CHECK_TOOLS)
	@mkdir -p $(@D)
	$(CC) $(CPPFLAGS) -dM -E -include sys/syscall.h -x c /dev/null > $@.all
	grep '^#define __NR' $@.all | LC_ALL=C sort > $@
$(O)/bpf/system_calls.h: $(O)/bpf/call_numbers.h
	sed -n 's/^#define __NR_\([a-z0-9_]*\) .*/SYSTEM_CALL(\1)/p' $(O)/bpf/call_numbers.h > $@
$(O)/bpf/port.bpf.h: | $(O)/bpf/call_numbers.h
	echo '#include "bpf/arch/$(PORT).bpf.h"' > $@
$(O)/bpf/port_list.h: | $(O)/bpf/call_numbers.h
	printf '#define %s\n' 'PORTS(ROW) $(foreach port,$(PORTS),ROW(arch_$(port)))' 'NATIVE_PORT arch_$(PORT)' > $@

# The compiler does not know of the files that the assembler embeds. Removing one changes the folder.
$(O)/util/runtime/rules.o: util/runtime/builtin.rules
$(O)/util/report/html.o: $(wildcard util/report/html util/report/html/*)

# The first things that are built check for all.
CHECK_TOOLS = $(PKG_CONFIG) --exists $(LIBRARIES) && command -v $(firstword $(CC)) > /dev/null && \
	command -v $(firstword $(CLANG)) > /dev/null && command -v $(BPFTOOL) > /dev/null || { \
	echo "A tool or library is missing: run tools/scripts/install-packages build" >&2; exit 1; }

# Linking drops the DWARF, which the kernel has no use for, and keeps the BTF.
$(O)/%.bpf.o: %.bpf.c Makefile $(O)/bpf.used | $(GENERATED)
	@$(CHECK_TOOLS)
	@mkdir -p $(@D)
	$(CLANG) $(BPF_CFLAGS) -MMD -MP -MT $@ -MF $(@:.o=.d) -c -o $@.unlinked $<
	$(BPFTOOL) gen object $@ $@.unlinked

# The pragma turns off warnings. -isystem would too, but would hide the header from -MMD.
$(O)/%.skel.h: $(O)/%.bpf.o
	{ echo '#pragma GCC system_header' && $(BPFTOOL) gen skeleton $< name $(notdir $*)_bpf; } > $@

PLACES := DESTDIR BINDIR MANDIR DOCDIR DATADIR BASHDIR ZSHDIR UNITDIR HOST_LOCKSTAT
INSTALL_FILES = $(foreach name,$(PLACES),$(name)=$(call quote,$($(name)))) tools/scripts/install-files

install: $(O)/lockstat
	@$(INSTALL_FILES) install $<

uninstall:
	@$(INSTALL_FILES) uninstall

deb: $(O)/lockstat
	@tools/scripts/make-deb $(O) $(HOST_LOCKSTAT)

clean:
	rm -rf $(O)

include tests/Makefile
-include $(OBJECTS:.o=.d) $(bpf-y:%.o=$(O)/%.d)
