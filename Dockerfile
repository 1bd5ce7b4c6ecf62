FROM python:3.11-slim AS build
RUN python -m venv /opt/pausegate
COPY . /source
RUN /opt/pausegate/bin/pip install --no-cache-dir /source

FROM python:3.11-slim
RUN useradd --uid 10001 --create-home pausegate && install -d -o pausegate -m 700 /var/lib/pausegate
COPY --from=build /opt/pausegate /opt/pausegate
ENV PATH=/opt/pausegate/bin:$PATH PAUSEGATE_DATA_DIR=/var/lib/pausegate PYTHONUNBUFFERED=1
USER 10001
WORKDIR /var/lib/pausegate
VOLUME /var/lib/pausegate
EXPOSE 8000
ENTRYPOINT ["pausegate"]
# A container's output is its log, which is no place for a sign-in link.
CMD ["serve", "--host", "0.0.0.0", "--no-link"]
