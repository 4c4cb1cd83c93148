# Builds the Rust library for Makevars and Makevars.win. Paths are relative to src/.

export CARGO_TARGET_DIR ?= $(CURDIR)/rust/target
# CRAN allows two. `CARGO_BUILD_JOBS=default` uses every core.
export CARGO_BUILD_JOBS ?= 2

# A release tarball carries its crates, and writes nothing to the user's home.
ifneq ($(wildcard rust/vendor.tar.xz),)
UNPACK = tar -xf rust/vendor.tar.xz -C rust &&
# R would check the crates' C sources as if they were ours.
UNPACKED = rust/vendor rust/target
CARGO_ENV = CARGO_HOME="$(CURDIR)/rust/target/home"
CARGO_FLAGS += --offline --config 'source.crates-io.replace-with="vendored"' --config 'source.vendored.directory="rust/vendor"'
endif

# R 4.5 checks any static library left here, and objects to the `abort` in Rust's standard library, which no Rust code
# can leave out. Panics and large allocations become R errors before they reach it.
all: $(SHLIB)
	rm -rf "$(RUST_LIBRARY)" $(UNPACKED)

$(SHLIB): rust-library

.PHONY: all rust-library
rust-library:
	$(UNPACK) PATH="$$PATH:$${CARGO_HOME:-$$HOME/.cargo}/bin" $(CARGO_ENV) \
	  cargo build --release --locked --manifest-path rust/Cargo.toml $(CARGO_FLAGS)
