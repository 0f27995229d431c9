# docs/deployment.md explains these settings. Compose takes variables from the shell and from a .env beside this file.
name: hobgate

services:
  hobgate: &hobgate
    build:
      context: .
      args:
        UID: ${HOBGATE_DOCKER_UID:-10001}
        GID: ${HOBGATE_DOCKER_GID:-10001}
    ports:
      - "127.0.0.1:${HOBGATE_PORT:-8484}:8484"
    volumes:
      - state:/state
      - models:/models
      - ${HOBGATE_DOCKER_WORKSPACE:-workspace}:/workspace
    extra_hosts:
      - host.docker.internal:host-gateway
    init: true
    restart: unless-stopped
    stop_grace_period: 30s # The server gives requests in hand 20 s.
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    environment: &environment
      # Safe only while the port is published on 127.0.0.1. A key, if one is set, is still required.
      HOBGATE_NO_AUTH: "1"

      # The host's own OLLAMA_HOST and the like name 0.0.0.0 or loopback, which in here is the container.
      OLLAMA_HOST: ${HOBGATE_DOCKER_OLLAMA_HOST:-http://host.docker.internal:11434}
      LMSTUDIO_BASE_URL: ${HOBGATE_DOCKER_LMSTUDIO_BASE_URL:-http://host.docker.internal:1234/v1}
      VLLM_BASE_URL: ${HOBGATE_DOCKER_VLLM_BASE_URL:-http://host.docker.internal:8000/v1}
      LLAMACPP_BASE_URL: ${HOBGATE_DOCKER_LLAMACPP_BASE_URL:-http://host.docker.internal:8080/v1}
      AITK_BASE_URL: ${HOBGATE_DOCKER_AITK_BASE_URL:-http://host.docker.internal:5272/v1}
      FOUNDRY_LOCAL_BASE_URL: ${HOBGATE_DOCKER_FOUNDRY_LOCAL_BASE_URL:-http://host.docker.internal:5273/v1}

      # A name with no value is passed through if it is set.
      HOBGATE_ALLOW_REMOTE:
      PROMPTEVAL_ALLOW_REMOTE:
      HOBGATE_HIDE:
      HOBGATE_PRIVACY_KEY:
      HOBGATE_API_KEY:
      HOBGATE_ALLOWED_HOSTS:
      HOBGATE_ALLOWED_ORIGINS:
      HOBGATE_NO_PULL:
      HOBGATE_RECORD:
      HOBGATE_REPLAY:
      HOBGATE_MASK:
      HOBGATE_LOG_FORMAT:
      HOBGATE_LOG_MAX_REQUESTS:
      HOBGATE_LOG_PROMPTS:
      HOBGATE_OTEL_ENDPOINT:
      HOBGATE_VISION_MODEL:
      HOBGATE_SPEECH_MODEL:
      HOBGATE_IMAGE_MODEL:
      GEN_MODEL:
      REV_MODEL:
      REF_MODEL:
      SEARXNG_URL:
      HF_HUB_OFFLINE:
      HF_ENDPOINT:
      HF_TOKEN:
      HOBGATE_IDLE_SECONDS:
      HOBGATE_THREADS:
      HOBGATE_PROMPT_CACHE_MB:
      PROMPTS_CACHE_ENABLED:
      HOBGATE_CACHE_ENABLED:
      HOBGATE_CACHE_MAX_MB:
      HOBGATE_CACHE_SAMPLED:
      HOBGATE_CACHE_TTL_SECONDS:
      OLLAMA_TIMEOUT_SECONDS:

      LMSTUDIO_API_KEY:
      VLLM_API_KEY:
      LLAMACPP_API_KEY:
      OPENAI_API_KEY:
      ANTHROPIC_API_KEY:
      CLAUDE_API_KEY:
      GEMINI_API_KEY:
      GOOGLE_API_KEY:
      GROK_API_KEY:
      XAI_API_KEY:
      DEEPSEEK_API_KEY:
      MARITACA_API_KEY:
      COHERE_API_KEY:
      CO_API_KEY:
      JINA_API_KEY:
      VOYAGE_API_KEY:
      TOGETHER_API_KEY:
      OPENROUTER_API_KEY:
      GROQ_API_KEY:
      MISTRAL_API_KEY:
      GITHUB_TOKEN:
      GH_TOKEN:

      # AWS_PROFILE works only with ~/.aws mounted.
      AWS_BEDROCK_API_KEY:
      AWS_BEARER_TOKEN_BEDROCK:
      AWS_ACCESS_KEY_ID:
      AWS_SECRET_ACCESS_KEY:
      AWS_SESSION_TOKEN:
      AWS_REGION:
      AWS_DEFAULT_REGION:
      AWS_PROFILE:

      # Compose has no wildcards, so add any Azure slot above 3.
      AZURE_OPENAI_API_VERSION:
      AZURE_OPENAI_ENDPOINT:
      AZURE_OPENAI_ENDPOINT_0:
      AZURE_OPENAI_ENDPOINT_1:
      AZURE_OPENAI_ENDPOINT_2:
      AZURE_OPENAI_ENDPOINT_3:
      AZURE_OPENAI_API_KEY:
      AZURE_OPENAI_API_KEY_0:
      AZURE_OPENAI_API_KEY_1:
      AZURE_OPENAI_API_KEY_2:
      AZURE_OPENAI_API_KEY_3:
      AZURE_FOUNDRY_ENDPOINT:
      AZURE_FOUNDRY_ENDPOINT_0:
      AZURE_FOUNDRY_ENDPOINT_1:
      AZURE_FOUNDRY_ENDPOINT_2:
      AZURE_FOUNDRY_ENDPOINT_3:
      AZURE_FOUNDRY_API_KEY:
      AZURE_FOUNDRY_API_KEY_0:
      AZURE_FOUNDRY_API_KEY_1:
      AZURE_FOUNDRY_API_KEY_2:
      AZURE_FOUNDRY_API_KEY_3:

  # docker compose --profile cluster up node worker
  node: &node
    <<: *hobgate
    profiles: [cluster]
    deploy: { replicas: 2 }
    ports:
      - "127.0.0.1:8485-8492:8484"
    volumes:
      - models:/models
      - ${HOBGATE_DOCKER_WORKSPACE:-workspace}:/workspace
    networks: [default, stores]
    depends_on:
      postgres: { condition: service_healthy }
      valkey: { condition: service_started }
    environment:
      <<: *environment
      HOBGATE_DATABASE_URL: postgresql://hobgate:${HOBGATE_DOCKER_PASSWORD:-hobgate}@postgres/hobgate
      HOBGATE_REDIS_URL: redis://:${HOBGATE_DOCKER_PASSWORD:-hobgate}@valkey

  worker:
    <<: *node
    command: [worker]
    deploy: { replicas: 1 }
    ports: []
    healthcheck: { disable: true }

  postgres:
    image: postgres:18
    profiles: [cluster]
    restart: unless-stopped
    networks: [stores]
    volumes: ["postgres:/var/lib/postgresql"]
    environment:
      POSTGRES_USER: hobgate
      POSTGRES_PASSWORD: ${HOBGATE_DOCKER_PASSWORD:-hobgate}
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=hobgate]
      interval: 2s
      retries: 30

  valkey:
    image: valkey/valkey:9
    profiles: [cluster]
    restart: unless-stopped
    networks: [stores]
    volumes: ["valkey:/data"]
    command: valkey-server --appendonly yes --maxmemory 1gb --maxmemory-policy volatile-ttl --requirepass ${HOBGATE_DOCKER_PASSWORD:-hobgate}

networks:
  stores: { internal: true }

volumes:
  postgres:
  valkey:
  state:
  models:
  workspace:
