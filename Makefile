.PHONY: sweep test lint platforms portability bench kernel-stats driver

sweep: driver
	cargo run --release --locked -- sweep --batch 1..64

# Without a display, a Mesa layer prints a harmless error for each test that opens an adapter.
test: export NODEVICE_SELECT = 1
test: driver
	@# With the tests, so that the crate is compiled once for both.
	scripts/python-module --lib --tests
	cargo test --locked --workspace
	.venv/bin/python -m pytest -q

lint:
	cargo fmt --all --check
	cargo clippy --locked --workspace --all-targets -- -D warnings
	RUSTDOCFLAGS="-D warnings" cargo doc --locked --workspace --no-deps --document-private-items
	scripts/python-env
	for tool in "ruff format --check" "ruff check" mypy; do .venv/bin/python -m $$tool || exit; done

platforms:
	cargo check --locked --no-default-features
	scripts/check-platforms

# Too slow for CI.
portability:
	scripts/check-minimum-rust
	scripts/test-arm
	scripts/test-swiftshader
	scripts/check-hlsl

bench: driver
	cargo bench --locked

# `cargo test` reuses the build of `make test`.
kernel-stats: driver
	cargo test --locked --workspace --bench kernels

driver:
	@scripts/vulkan-driver
