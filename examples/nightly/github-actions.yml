# Untested: this has not been run on GitHub. It goes in .github/workflows/ of a repository that holds
# staging.toml, ca.pem and orders.toml. The runner has to reach the nodes, over CQL and ssh, and to
# have faultline installed.
name: Staging consistency
on:
  schedule:
    - cron: "0 2 * * *"
  workflow_dispatch:
permissions:
  contents: read
concurrency: staging-consistency

jobs:
  test:
    runs-on: self-hosted
    timeout-minutes: 240
    steps:
      - uses: actions/checkout@v4
      - name: Run
        env:
          CASSANDRA_PASSWORD: ${{ secrets.CASSANDRA_PASSWORD }}
          WEBHOOK_URL: ${{ secrets.WEBHOOK_URL }}
        run: >
          exec faultline run --target staging.toml --workload orders.toml --time-limit 3h
          --junit junit.xml --summary "$GITHUB_STEP_SUMMARY" --webhook env:WEBHOOK_URL
      # A cancelled step is killed within seconds, which may be too soon for it to heal the cluster.
      - name: Heal
        if: cancelled()
        env:
          CASSANDRA_PASSWORD: ${{ secrets.CASSANDRA_PASSWORD }}
        run: faultline cluster heal staging.toml
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: faultline
          path: |
            junit.xml
            store/*/2*/
