# Each target installs what it lacks. Downloaded tools go to $(JOBGATE_TOOLS), outside the checkout.
export JOBGATE_TOOLS ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/jobgate
VENV := $(JOBGATE_TOOLS)/venv/bin
BUILD := cmake --build build --parallel $(shell nproc)

# $(call configure,OPTIONS) keeps the options of earlier runs, so that targets share one build folder.
configure = cmake -S . -B build -G Ninja --log-level=WARNING $(1) $(CMAKE_FLAGS)

.PHONY: all demo test test-unit test-e2e test-skypilot test-asan test-tsan build-fuzz fuzz bench lint format docs \
  manifests install static tarball package image chart release push test-upgrade test-node clean
.NOTPARALLEL:

all:
	@tools/install.sh build
	@$(call configure)
	@$(BUILD) --target jobgate

demo: all
	@tools/install.sh python control-plane
	@$(VENV)/python tools/demo.py

test: test-unit test-e2e

test-unit:
	@tools/install.sh build test
	@$(call configure,-DJOBGATE_TESTS=ON)
	@$(BUILD) --target jobgate unit_tests
	build/unit_tests --gtest_brief=1

test-e2e: static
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

# One instrumented build serves both the unit tests and the fuzzers.
FUZZ_OPTIMISE ?= -O1
build-fuzz:
	@tools/install.sh build test lint python
	@cmake -S . -B build-fuzz -G Ninja --log-level=WARNING -DCMAKE_CXX_COMPILER=clang++ -DCMAKE_BUILD_TYPE=None \
	  -DJOBGATE_FUZZ=ON -DJOBGATE_TESTS=ON -DCMAKE_CXX_FLAGS=$(FUZZ_OPTIMISE)
	@cmake --build build-fuzz --parallel $(shell nproc) --target unit_tests fuzzers

test-asan: build-fuzz
	build-fuzz/unit_tests --gtest_brief=1

fuzz: build-fuzz
	$(VENV)/python tools/fuzz.py $(FUZZ_FLAGS)

test-tsan:
	@tools/install.sh build test lint
	@cmake -S . -B build-tsan -G Ninja --log-level=WARNING -DCMAKE_CXX_COMPILER=clang++ -DCMAKE_BUILD_TYPE=None \
	  -DJOBGATE_SANITIZE=thread -DJOBGATE_TESTS=ON '-DJOBGATE_TEST_FOLDER=controller;webhook'
	@cmake --build build-tsan --parallel $(shell nproc) --target unit_tests
	build-tsan/unit_tests --gtest_brief=1

lint:
	@tools/install.sh build test lint python
	@$(call configure,-DJOBGATE_TESTS=ON)
	tools/lint.sh

format:
	@tools/install.sh lint python
	git ls-files -z '*.h' '*.cpp' | xargs -0 clang-format -i
	$(VENV)/ruff format

docs: all
	build/jobgate explain --markdown > docs/rules.md

manifests: all
	tools/write_manifests.sh

PREFIX ?= /usr/local
install: all
	cmake --install build --strip --prefix "$(PREFIX)"

# docs/releases.md describes these.
static:
	@tools/install.sh build static
	@$(call configure,-DJOBGATE_STATIC_SOURCES=$(JOBGATE_TOOLS)/static)
	@$(BUILD) --target jobgate jobgate-static

tarball: static
	tools/release.sh tarball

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
	tools/release.sh check-tag images chart krew checksums

push:
	@tools/install.sh image helm
	tools/release.sh push

clean:
	rm -rf build build-* dist
