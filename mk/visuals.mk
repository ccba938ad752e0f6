# The scripts and styles of the SVG and the page: building them in, linting and testing them.

WEB := user/output/picture/web
# The modules of each script, in an order in which each can run.
GRAPH_MODULES := format graph
PAGE_MODULES := format dom choices clock dataset table model change branch flame levels functions \
	calls objects contention source heat layers timeline filters overview agent page

GENERATED += $(patsubst %,build/gen/web/%.bytes,graph.js graph.css page.js page.css page.html)

# A script inside a file can import nothing, so its modules are joined into one scope.
join_modules = sed -e '/^import /{:more;/;$$/!{N;b more};d}' -e 's/^export //' $^ > $@

build/gen/web/graph.js: $(GRAPH_MODULES:%=$(WEB)/%.js)
	$(call quiet,JOIN) $(join_modules)

build/gen/web/page.js: $(PAGE_MODULES:%=$(WEB)/%.js)
	$(call quiet,JOIN) $(join_modules)

# The body of a C array of char.
as_bytes = od -An -v -td1 $< | sed 's/[0-9]\b/&,/g' > $@

build/gen/web/%.js.bytes: build/gen/web/%.js
	$(call quiet,EMBED) $(as_bytes)

build/gen/web/%.bytes: $(WEB)/%
	$(call quiet,EMBED) $(as_bytes)

# --- Checks. Only these need Node.

NODE_MODULES := build/web/node_modules
NODE_INSTALLED := build/web/installed
TEST_PACKAGES += chromium fonts-dejavu-core tmux bsdutils libxml2-utils libdevel-nytprof-perl \
	$(if $(shell command -v npm),,nodejs npm)
BENCH_PACKAGES += time
TEST_INPUTS += $(NODE_INSTALLED) build/tests/web/make_profile build/tests/web/spread_stacks
BENCH_INPUTS += $(NODE_INSTALLED) build/tests/web/spread_stacks
LINT_TARGETS += lint-web

$(NODE_INSTALLED): tests/web/package.json tests/web/package-lock.json
	$(call quiet,NPM) cp $^ $(@D) && cd $(@D) && \
		npm ci --ignore-scripts --no-audit --no-fund --loglevel=error >/dev/null && touch $(@F)

.PHONY: lint-web
lint-web: export NODE_PATH := $(CURDIR)/$(NODE_MODULES)
lint-web: $(NODE_INSTALLED)
	@$(NODE_MODULES)/.bin/tsc --project tests/web/tsconfig.json
	@$(NODE_MODULES)/.bin/eslint --config tests/web/eslint.config.js --max-warnings 0 $(WEB) tests
	@$(NODE_MODULES)/.bin/stylelint --config tests/web/stylelint.json \
		--config-basedir build/web '$(WEB)/*.css'
	@$(NODE_MODULES)/.bin/prettier --config tests/web/prettier.json --log-level warn --check \
		'$(WEB)/*.{js,ts}' 'tests/web/*.js'
