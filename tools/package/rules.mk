.PHONY: products install uninstall deb test-package run-test-package test-clean-root run-test-clean-root

PREFIX ?= /usr/local
LIBDIR ?= $(PREFIX)/lib

PACKAGING = BUILD='$(BUILD)' VERSION='$(VERSION)' SONAME='$(SONAME)' LIBWEIR_NEEDS='$(LIBWEIR_NEEDS)'
PLACES    = DESTDIR='$(DESTDIR)' PREFIX='$(PREFIX)' LIBDIR='$(LIBDIR)'
DEB       = $(BUILD)/weir_$(VERSION)_$(shell dpkg --print-architecture 2>/dev/null).deb

products: $(BUILD)/weir $(BUILD)/weir-agent library filters ## build all that `make install` installs

install: products ## build, and install under PREFIX (/usr/local), within DESTDIR if that is set
	@$(PACKAGING) $(PLACES) tools/package/install

uninstall: ## remove what `make install` put there
	@$(PLACES) tools/package/uninstall

deb: ## install what is missing, and build a Debian package
	@tools/install-packages build package
	@$(MAKE) --no-print-directory $(DEB)

$(BUILD)/weir_%.deb: products
	@$(PACKAGING) tools/package/build-deb $@

test-package: ## install what is missing, install weir in a scratch folder, and use it from there
	@tools/install-packages build package
	@$(MAKE) --no-print-directory run-test-package

run-test-package: $(BUILD)/weir-generate products
	@$(PACKAGING) tools/package/test-package

test-clean-root: ## try the package, and a fresh clone, in new Debian roots (ONLY=package or clone; MIRROR=URL)
	@tools/install-packages build package clean-root
	@$(MAKE) --no-print-directory run-test-clean-root

run-test-clean-root: $(DEB) $(BUILD)/weir-generate
	tools/package/test-clean-root $(if $(MIRROR),--mirror '$(MIRROR)') $^ $(ONLY)
