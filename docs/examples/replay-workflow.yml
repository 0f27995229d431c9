# This GitHub Actions workflow runs a project's tests against the recordings in its folder `recordings`.
# Build an image from Hobgate's Dockerfile, push it, and put its name in the repository's variable HOBGATE_IMAGE.
# A service container takes no flags, so variables set it up. It starts before the checkout, and reads the folder later.
# actionlint checks this file, but it has not been run on GitHub.
name: tests
on: [push]
jobs:
  test:
    runs-on: ubuntu-latest
    services:
      hobgate:
        image: ${{ vars.HOBGATE_IMAGE }}
        ports: ["127.0.0.1:8484:8484"]
        # This is the parent of the checkout. The runner has made it already, and the checkout does not replace it.
        volumes: ["/home/runner/work:/work:ro"]
        env:
          HOBGATE_REPLAY: /work/${{ github.event.repository.name }}/${{ github.event.repository.name }}/recordings
          HOBGATE_NO_AUTH: "1"
    steps:
      - uses: actions/checkout@v5
      - run: pip install -r requirements.txt && pytest
        env:
          OPENAI_BASE_URL: http://127.0.0.1:8484/v1
          OPENAI_API_KEY: unused
