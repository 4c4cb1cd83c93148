# Builds the Rust library for Makevars and Makevars.win. Paths are relative to src/.

export CARGO_TARGET_DIR ?= $(CURDIR)/rust/target

# A release tarball carries its crates.
ifneq ($(wildcard rust/vendor.tar.xz),)
UNPACK = tar -xf rust/vendor.tar.xz -C rust &&
CARGO_FLAGS += --offline --config 'source.crates-io.replace-with="vendored"' --config 'source.vendored.directory="rust/vendor"'
endif

all: $(SHLIB)

$(SHLIB): rust-library

.PHONY: all rust-library
rust-library:
	$(UNPACK) PATH="$$PATH:$${CARGO_HOME:-$$HOME/.cargo}/bin" \
	  cargo build --release --locked --manifest-path rust/Cargo.toml $(CARGO_FLAGS)
