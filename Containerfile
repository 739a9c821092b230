FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY cmd cmd
COPY internal internal
RUN CGO_ENABLED=0 go build -trimpath -ldflags="-s -w" -o /out/syncd ./cmd/syncd
RUN mkdir /out/empty && echo "syncd:x:65532:65532::/var/lib/syncd:/sbin/nologin" > /out/passwd

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/ca-certificates.crt
COPY --from=build /out/passwd /etc/passwd
COPY --from=build --chown=65532:65532 /out/empty /var/lib/syncd
COPY --from=build --chown=65532:65532 /out/empty /tmp
COPY --from=build /out/syncd /usr/local/bin/syncd
ENV PATH=/usr/local/bin HOME=/var/lib/syncd
USER 65532:65532
WORKDIR /var/lib/syncd
EXPOSE 7070
ENTRYPOINT ["syncd"]
