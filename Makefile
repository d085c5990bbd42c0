# Each target installs what it lacks. Downloaded tools go to $(JOBGATE_TOOLS), outside the checkout.
export JOBGATE_TOOLS ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/jobgate
VENV := $(JOBGATE_TOOLS)/venv/bin
BUILD := cmake --build build --parallel $(shell nproc)

# $(call configure,OPTIONS) keeps the options of earlier runs, so that targets share one build folder.
configure = cmake -S . -B build -G Ninja --log-level=WARNING $(1) $(CMAKE_FLAGS)

# build/link names the kind of binary that was built last, so that only JOBGATE_LINK changes the kind.
BUILT_LINK := $(file <build/link)
JOBGATE_LINK ?= $(or $(BUILT_LINK),static)
ifneq ($(filter-out static shared,$(JOBGATE_LINK))$(words $(JOBGATE_LINK)),1)
$(error JOBGATE_LINK is '$(JOBGATE_LINK)', and must be static or shared)
endif

# $(call build_binary,KIND,STATIC_SOURCES)
define build_binary
@$(call configure,-DJOBGATE_STATIC_SOURCES=$(2))
@$(BUILD) --target jobgate
@echo $(1) >build/link
@echo "build/jobgate is a $(1) binary$(if $(filter-out $(1),$(BUILT_LINK)), in place of the $(BUILT_LINK) one)."
endef

.PHONY: all demo demo-tools test test-tools test-unit test-e2e e2e-tools test-skypilot test-tsan build-fuzz fuzz bench \
  lint format docs manifests install static static-tools shared shared-tools tarball source package image chart release \
  push test-upgrade test-node clean
.NOTPARALLEL:

all: $(JOBGATE_LINK)

shared-tools:
	@tools/install.sh build

static-tools: shared-tools
	@tools/install.sh static || { echo "To link shared libraries instead, run: make JOBGATE_LINK=shared" >&2; exit 1; }

static: static-tools
	$(call build_binary,static,$(JOBGATE_TOOLS)/static)

shared: shared-tools
	@rm -rf build/shared
	$(call build_binary,shared,)

# These install everything before they build, so that sudo asks only at the start, and a failed download shows at once.
demo-tools: $(JOBGATE_LINK)-tools
	@tools/install.sh python control-plane

e2e-tools: $(JOBGATE_LINK)-tools
	@tools/install.sh package image shipping monitoring python control-plane helm

test-tools: e2e-tools
	@tools/install.sh test sanitizers

demo: demo-tools all
	@$(VENV)/python tools/demo.py

test: test-tools test-unit test-e2e

test-unit: build-fuzz
	build-fuzz/unit_tests --gtest_brief=1

test-e2e: e2e-tools all
	$(VENV)/pytest tests/e2e

test-skypilot: all
	@tools/install.sh python skypilot
	$(VENV)/pytest tests/skypilot

test-upgrade: all
	@tools/install.sh python control-plane
	$(VENV)/pytest tests/upgrade

test-node: image
	@tools/install.sh python control-plane helm node
	$(VENV)/pytest -v tests/node

bench: all
	@tools/install.sh python control-plane bench
	@$(BUILD) --target floor
	PYTHONPATH=tools $(VENV)/python -u bench/run.py $(BENCH_FLAGS)

# $(call instrument,FOLDER,OPTIONS) configures a build with sanitizers.
instrument = cmake -S . -B $(1) -G Ninja --log-level=WARNING -DCMAKE_CXX_COMPILER=clang++ -DCMAKE_BUILD_TYPE=None \
  -DJOBGATE_TESTS=ON -DJOBGATE_PRECOMPILE=ON $(2) $(CMAKE_FLAGS)

# One build, under AddressSanitizer and UndefinedBehaviorSanitizer, serves the unit tests, the fuzzers and clang-tidy.
build-fuzz:
	@tools/install.sh build test sanitizers
	@$(call instrument,build-fuzz,-DJOBGATE_FUZZ=ON)
	@cmake --build build-fuzz --parallel $(shell nproc) --target unit_tests fuzzers

fuzz: build-fuzz
	@tools/install.sh python
	$(VENV)/python tools/fuzz.py $(FUZZ_FLAGS)

test-tsan:
	@tools/install.sh build test sanitizers
	@$(call instrument,build-tsan,-DJOBGATE_SANITIZE=thread '-DJOBGATE_TEST_FOLDER=controller;kube;webhook')
	@cmake --build build-tsan --parallel $(shell nproc) --target unit_tests
	build-tsan/unit_tests --gtest_brief=1

lint: build-fuzz
	@tools/install.sh lint python
	tools/lint.sh

format:
	@tools/install.sh lint python
	git ls-files -z '*.h' '*.cpp' | xargs -0 clang-format -i
	$(VENV)/ruff format

docs: all
	build/jobgate explain --markdown > docs/rules.md
	build/jobgate --help-markdown > docs/commands.md

manifests: all
	tools/write_manifests.sh

PREFIX ?= /usr/local
# This only copies, since sudo would leave root's files in the build folder. CMake installs the shared binary, which the
# .deb holds, so the one that was built takes its place.
install:
	@test -f build/link || { echo "There is nothing to install. Run make first, without sudo." >&2; exit 1; }
	@test -z "$$(find CMakeLists.txt cmake schemas src -type f -newer build/link)" || \
	  { echo "The source has changed since the build. Run make first, without sudo." >&2; exit 1; }
	cmake --install build --prefix "$(PREFIX)"
	install --strip build/jobgate "$(DESTDIR)$(PREFIX)/bin/jobgate"
	@chown --reference=build build/install_manifest.txt

# CONTRIBUTING.md describes these.
tarball: static
	tools/release.sh tarball

source:
	@tools/install.sh glibc
	tools/release.sh source

package: tarball
	@tools/install.sh package
	cpack --config build/CPackConfig.cmake -B dist
	@rm -rf dist/_CPack_Packages

image: tarball
	@tools/install.sh image
	tools/release.sh images

chart:
	@tools/install.sh helm
	tools/release.sh chart

# These two work on the tarballs in dist/, which may come from machines of several architectures.
release:
	@tools/install.sh image helm
	tools/release.sh check-tag check-source images chart krew checksums

push:
	@tools/install.sh image helm
	tools/release.sh push

clean:
	rm -rf build build-* dist
