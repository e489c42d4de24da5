FROM rust:1.95-bookworm AS build
WORKDIR /src
COPY . .
RUN cargo build --release --locked --bin plimsoll

FROM gcr.io/distroless/cc-debian12:nonroot
COPY --from=build /src/target/release/plimsoll /usr/local/bin/plimsoll
# A number, so that the kubelet can verify runAsNonRoot.
USER 65532:65532
ENTRYPOINT ["/usr/local/bin/plimsoll"]
CMD ["--help"]
