# The server. docs/server.md says how to build and run it.
FROM python:3.12-slim

WORKDIR /src
COPY pyproject.toml README.md LICENSE ./
COPY assets assets
COPY speechapp speechapp
RUN pip install --no-cache-dir ".[server]" && useradd --create-home speechapp && install -d -o speechapp /models

USER speechapp
WORKDIR /home/speechapp
# The download, the packed weights and the compiled kernels, which a volume keeps from one container to the next.
ENV HF_HOME=/models/hub SPEECHAPP_CACHE=/models/cache
VOLUME /models

EXPOSE 8000
HEALTHCHECK --start-period=15m CMD ["python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/health')"]
ENTRYPOINT ["speechapp"]
CMD ["serve", "--host", "0.0.0.0"]
