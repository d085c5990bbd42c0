# Each target installs what it lacks. Downloaded tools go to $(JOBGATE_TOOLS), outside the checkout.
export JOBGATE_TOOLS ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/jobgate
VENV := $(JOBGATE_TOOLS)/venv/bin
BUILD := cmake --build build --parallel $(shell nproc)

# $(call configure,OPTIONS) keeps the options of earlier runs, so that targets share one build folder.
configure = cmake -S . -B build -G Ninja --log-level=WARNING $(1) $(CMAKE_FLAGS)

.PHONY: all demo test test-unit test-e2e test-skypilot test-tsan build-fuzz fuzz bench lint format docs \
  manifests install static shared tarball source package image chart release push test-upgrade test-node clean
.NOTPARALLEL:

all: $(or $(JOBGATE_LINK),static)

static:
	@tools/install.sh build
	@tools/install.sh static || { echo "To link shared libraries instead, run: make JOBGATE_LINK=shared" >&2; exit 1; }
	@$(call configure,-DJOBGATE_STATIC_SOURCES=$(JOBGATE_TOOLS)/static)
	@$(BUILD) --target jobgate

shared:
	@tools/install.sh build
	@$(call configure,-DJOBGATE_STATIC_SOURCES=)
	@$(BUILD) --target jobgate

demo: all
	@tools/install.sh python control-plane
	@$(VENV)/python tools/demo.py

test: test-unit test-e2e

test-unit: build-fuzz
	build-fuzz/unit_tests --gtest_brief=1

test-e2e: all
	@tools/install.sh python control-plane package image helm shipping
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
# This installs the shared binary, which either kind of build has.
install:
	@tools/install.sh build
	@$(call configure)
	@$(BUILD) --target jobgate
	cmake --install build --strip --prefix "$(PREFIX)"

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
