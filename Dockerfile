FROM python:3.11-slim

# "cpu", or "cu130" for CUDA.
ARG TORCH=cpu

# PyMC compiles its samplers, and CausalML has no wheel for Arm.
RUN apt-get update && apt-get install -y --no-install-recommends g++ && rm -rf /var/lib/apt/lists/*

# The optional parts come from the pins alone, or XGBoost would bring 400 MB of NCCL that overwrites torch's.
COPY . /tmp/liftplan
RUN pip install --no-cache-dir --no-deps torch==2.13.0 --index-url "https://download.pytorch.org/whl/${TORCH}" \
    && pip install --no-cache-dir --constraint /tmp/liftplan/requirements.txt "/tmp/liftplan[oidc]" \
    && grep -vE '^(hypothesis|mypy|playwright|pytest|ruff)' /tmp/liftplan/requirements.txt > /tmp/liftplan/served.txt \
    && pip install --no-cache-dir --no-deps --requirement /tmp/liftplan/served.txt \
    && rm -rf /tmp/liftplan

RUN useradd --create-home --uid 1000 liftplan && install -d -o liftplan -m 700 /workspace
USER liftplan
WORKDIR /home/liftplan
ENV LIFTPLAN_WORKSPACE=/workspace
VOLUME /workspace
EXPOSE 8501

HEALTHCHECK --start-period=120s \
    CMD ["python", "-c", "import urllib.request as web; web.urlopen('http://127.0.0.1:8501/_stcore/health', timeout=5)"]

# On this address Liftplan asks for the access token that it prints at start.
ENTRYPOINT ["liftplan", "--address", "0.0.0.0", "--port", "8501"]
