# Installing, and the Debian package. See docs/install.md.

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
DATADIR ?= $(PREFIX)/share
DOCDIR ?= $(DATADIR)/doc/hotmap
UNITDIR ?= $(PREFIX)/lib/systemd/system
ZSHDIR ?= $(DATADIR)/zsh/site-functions
# Not empty where the kernel keeps perf events for CAP_SYS_ADMIN.
PARANOID_KERNEL ?= $(wildcard /etc/debian_version)

# Ubuntu's bpftool is a wrapper that works only under a kernel of the same version.
ifeq ($(origin BPFTOOL),file)
BPFTOOL := $(or $(lastword $(wildcard /usr/lib/linux-tools/*/bpftool)),$(BPFTOOL))
endif

DEB_PACKAGES := dpkg-dev binutils gzip
TEST_PACKAGES += $(DEB_PACKAGES) bash-completion git lintian man-db systemd tmux zsh

DESCRIBED := $(addprefix build/packaging/,hotmap.man completion.bash completion.zsh)
TEST_INPUTS += $(DESCRIBED)

DESCRIBE_OBJECTS := $(patsubst %.c,build/obj/%.o,$(wildcard packaging/describe/*.c))

ifneq ($(IS_CROSS),)
# They are the same for every machine, and come from a program that must run here.
.PHONY: described
$(DESCRIBED): described ;
described: $(GENERATED)
	+@$(MAKE) --no-print-directory ARCH=$(HOST_ARCH) $(DESCRIBED)
else
# With the program's objects, not the tests' library, which needs their packages.
build/packaging/describe: $(DESCRIBE_OBJECTS) build/hotmap
	$(call quiet,LINK) $(CC) $(CFLAGS) $(LDFLAGS) $(DESCRIBE_OBJECTS) \
		$(LIBRARY_OBJECTS:%=build/obj/%) $(LDLIBS) -o $@

# Puts what `describe` prints in the place of the template's @COMMANDS@ line.
fill_template = $(call quiet,DESCRIBE) build/packaging/describe $(1) >$@.commands && \
	sed -e '/@COMMANDS@/{r $@.commands' -e 'd}' $< >$@

build/packaging/hotmap.man: packaging/hotmap.1.in build/packaging/describe
	$(call fill_template,man)

build/packaging/completion.%: packaging/completion.% build/packaging/describe
	$(call fill_template,$*)
endif

# Each line is `$(1) MODE SOURCE DESTINATION`, so that uninstalling knows the same files.
define each_installed_file
$(call $(1),755,$(OUT)/hotmap,$(BINDIR)/hotmap)
$(call $(1),template,build/packaging/hotmap.man,$(DATADIR)/man/man1/hotmap.1)
$(call $(1),644,build/packaging/completion.bash,$(DATADIR)/bash-completion/completions/hotmap)
$(call $(1),644,build/packaging/completion.zsh,$(ZSHDIR)/_hotmap)
$(call $(1),template,packaging/systemd/hotmap.service.in,$(UNITDIR)/hotmap.service)
$(call $(1),644,packaging/systemd/sysusers.conf,$(PREFIX)/lib/sysusers.d/hotmap.conf)
$(call $(1),644,packaging/debian/copyright,$(DOCDIR)/copyright)
$(foreach file,$(wildcard README.md docs/*.md docs/*/* packaging/kubernetes/*),
$(call $(1),644,$(file),$(DOCDIR)/$(file)))
endef

PARANOID_DROP_IN = $(UNITDIR)/hotmap.service.d/paranoid.conf
fill_paths = sed -e 's|@BINDIR@|$(BINDIR)|' -e 's|@DOCDIR@|$(DOCDIR)|' -e 's|@VERSION@|$(VERSION)|'
install_file = @$(if $(filter template,$(1)),$(fill_paths) $(2) | install -D -m 644 /dev/stdin,\
	install -D -m $(1) $(2)) '$(DESTDIR)$(3)'
remove_file = @$(RM) '$(DESTDIR)$(3)'

.PHONY: install uninstall deb deb-file installed-files
installed-files: $(OUT)/hotmap $(DESCRIBED)

install: installed-files
	$(call each_installed_file,install_file)
	$(if $(PARANOID_KERNEL),$(call install_file,644,packaging/systemd/paranoid.conf,$(PARANOID_DROP_IN)))
	@echo 'Installed $(DESTDIR)$(BINDIR)/hotmap'

uninstall:
	$(call each_installed_file,remove_file)
	$(call remove_file,,,$(PARANOID_DROP_IN))
	@for folder in '$(DESTDIR)$(DOCDIR)' '$(DESTDIR)$(UNITDIR)/hotmap.service.d'; do \
		[ ! -d "$$folder" ] || find "$$folder" -type d -empty -delete; done

deb:
	@scripts/install-packages $(BUILD_PACKAGES) $(DEB_PACKAGES) $(if $(IS_CROSS),$(CROSS_PACKAGES_$(ARCH)))
	$(submake) deb-file

deb-file: installed-files
	+@packaging/debian/build $(VERSION) $(or $(DEB_DIR),build) $(if $(IS_CROSS),$(debian_$(ARCH)) $(SYSROOT))
