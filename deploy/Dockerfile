# The station's image. Once built, it needs no network. From the repository's root:
#   docker build --file deploy/Dockerfile --tag parcelscope .
FROM python:3.11-slim AS build

# Add "train" to adapt the model from the Automation page. It brings torch, which has 5 GB.
ARG EXTRAS=postgres,s3
ENV HF_HOME=/opt/parcelscope/models
WORKDIR /source
COPY pyproject.toml constraints.txt README.md LICENSE ./
COPY src src
RUN python -m venv /opt/parcelscope
RUN /opt/parcelscope/bin/pip install --no-cache-dir --constraint constraints.txt ".[$EXTRAS]"
# Loading the model once downloads its backbone.
RUN /opt/parcelscope/bin/python -c "import parcelscope; parcelscope.Inspector.load()"
RUN chmod -R a+rX /opt/parcelscope

FROM python:3.11-slim

RUN apt-get update \
    && apt-get install --yes --no-install-recommends fonts-noto-core fonts-noto-cjk \
    && rm -rf /var/lib/apt/lists/*
RUN useradd --uid 10001 --create-home parcelscope && install -d -o parcelscope -m 0700 /data
COPY --from=build /opt/parcelscope /opt/parcelscope
ENV PATH=/opt/parcelscope/bin:$PATH \
    HF_HOME=/opt/parcelscope/models \
    HF_HUB_OFFLINE=1 \
    PARCELSCOPE_DATA=/data \
    PARCELSCOPE_CACHE=/data/cache
USER 10001
VOLUME /data
EXPOSE 8000
ENTRYPOINT ["parcelscope"]
CMD ["serve", "--host", "0.0.0.0"]
