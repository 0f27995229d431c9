ARG PYTHON_IMAGE=python:3.11-slim-bookworm

FROM ${PYTHON_IMAGE} AS build
WORKDIR /src
COPY . .
RUN python -m venv /opt/hobgate \
 && /opt/hobgate/bin/pip install --no-cache-dir --constraint constraints.txt ".[all]"

FROM ${PYTHON_IMAGE}
# Installing a skill needs git.
RUN apt-get update \
 && apt-get install --yes --no-install-recommends git \
 && rm -rf /var/lib/apt/lists/*

# On Linux a mounted folder keeps its owner. To write to one, build the image with that owner's numbers.
ARG UID=10001
ARG GID=10001
# A new named volume takes the owner and mode of the folder that it covers.
RUN groupadd --non-unique --gid "${GID}" hobgate \
 && useradd --non-unique --no-log-init --uid "${UID}" --gid "${GID}" --create-home hobgate \
 && install -d -o hobgate -g hobgate -m 0700 /state \
 && install -d -o hobgate -g hobgate /models /workspace
COPY --from=build /opt/hobgate /opt/hobgate

# On this address the server refuses to start until it is given HOBGATE_API_KEY or HOBGATE_NO_AUTH=1.
ENV HOBGATE_HOST=0.0.0.0 \
    HOBGATE_PORT=8484 \
    HOBGATE_HOME=/state \
    HOBGATE_MODELS_DIR=/models \
    PATH=/opt/hobgate/bin:$PATH
USER ${UID}:${GID}
WORKDIR /workspace
VOLUME ["/state", "/models"]
EXPOSE 8484

# /health rather than /ready, which waits for the first download. http.client, because it ignores proxy variables.
HEALTHCHECK --interval=15s --timeout=5s --start-period=30s CMD ["python", "-I", "-c", "import http.client, os; c = http.client.HTTPConnection('127.0.0.1', int(os.environ['HOBGATE_PORT']), timeout=4); c.request('GET', '/health'); raise SystemExit(c.getresponse().status != 200)"]
ENTRYPOINT ["hobgate"]
CMD ["serve"]
