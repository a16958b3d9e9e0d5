# From the repository's root: docker build -f deploy/Dockerfile -t gpuwhy .
FROM debian:12 AS build
COPY . /source
RUN /source/scripts/build && cmake --install /source/build --strip --prefix /opt/gpuwhy

FROM debian:12-slim
COPY --from=build /opt/gpuwhy/bin/gpuwhy /usr/local/bin/gpuwhy
# The NVIDIA container runtime mounts NVML. GKE mounts it under /usr/local/nvidia.
ENV NVIDIA_VISIBLE_DEVICES=all NVIDIA_DRIVER_CAPABILITIES=utility \
    LD_LIBRARY_PATH=/usr/local/nvidia/lib64
USER 65534:65534
EXPOSE 9400
ENTRYPOINT ["gpuwhy", "serve", "--metrics-address", "0.0.0.0", "--metrics-port", "9400"]
