name: mcp-evidence
description: Checks a canimcp registry's claims against its clients' source, and keeps its citations fresh
branding: { icon: check-circle, color: green }

inputs:
  mode:
    description: registry-pr, client-pr or schedule; or, to spread a schedule over a matrix, shard and then collect
    required: true
  registry:
    description: The registry's checkout
    default: .
  client:
    description: Client ids, separated by spaces. Empty means all. client-pr needs exactly one
    default: ""
  path:
    description: For client-pr, the client's checkout
    default: .
  base:
    description: The branch that the pull request would merge into
    default: ${{ github.base_ref }}
  comment:
    description: Keep one comment on the pull request, or on a schedule one tracking issue
    default: "true"
  branch:
    description: The branch that safe repins are force-pushed to. Empty opens no pull request
    default: mcp-evidence/repin
  after-repin:
    description: A command to run in the registry before repins are committed, such as one that rebuilds its cards
    default: ""
  token:
    description: The token for the comment, the issue and the pull request. Only the last step sees it
    default: ${{ github.token }}
  login:
    description: For the token of a GitHub App, the login that it writes as, such as my-app[bot]
    default: ""
  binary:
    description: An mcp-evidence binary to use instead of this release's
    default: ""

runs:
  using: composite
  steps:
    - id: plan
      name: Check the inputs
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/action/plan.sh"
      env:
        MODE: ${{ inputs.mode }}
        CLIENT: ${{ inputs.client }}
        BINARY: ${{ inputs.binary }}

    - name: Cache the binary
      if: inputs.binary == ''
      uses: actions/cache@v6
      with:
        path: ${{ steps.plan.outputs.home }}/bin
        key: mcp-evidence-bin-${{ runner.os }}-${{ runner.arch }}-${{ steps.plan.outputs.build }}

    - name: Install the binary
      if: inputs.binary == ''
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/action/install.sh"
      env:
        BINARY: ${{ steps.plan.outputs.binary }}
        REPOSITORY: ${{ github.action_repository }}
        REF: ${{ github.action_ref }}

    - name: Restore the clones and the index
      if: inputs.mode != 'collect'
      uses: actions/cache/restore@v6
      with:
        path: ${{ steps.plan.outputs.home }}/cache
        key: mcp-evidence-clones-${{ steps.plan.outputs.clients }}-${{ github.run_id }}-${{ github.run_attempt }}
        restore-keys: mcp-evidence-clones-${{ steps.plan.outputs.clients }}-

    - name: Check the claims
      if: inputs.mode != 'collect'
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/action/check.sh"
      env:
        BINARY: ${{ steps.plan.outputs.binary }}
        RESULTS: ${{ steps.plan.outputs.results }}
        NAME: ${{ steps.plan.outputs.clients }}
        MCP_EVIDENCE_CACHE: ${{ steps.plan.outputs.home }}/cache
        MODE: ${{ inputs.mode }}
        REGISTRY: ${{ inputs.registry }}
        CLIENT: ${{ inputs.client }}
        CLIENT_PATH: ${{ inputs.path }}
        BASE: ${{ inputs.base }}

    - name: Save the clones and the index
      if: inputs.mode != 'collect' && inputs.mode != 'client-pr'
      uses: actions/cache/save@v6
      with:
        path: ${{ steps.plan.outputs.home }}/cache
        key: mcp-evidence-clones-${{ steps.plan.outputs.clients }}-${{ github.run_id }}-${{ github.run_attempt }}

    - name: Hand over the results
      if: inputs.mode == 'shard'
      uses: actions/upload-artifact@v7
      with:
        name: mcp-evidence-${{ steps.plan.outputs.clients }}
        path: ${{ steps.plan.outputs.results }}
        overwrite: true
        retention-days: 1

    - name: Gather the results
      if: inputs.mode == 'collect'
      uses: actions/download-artifact@v8
      with:
        pattern: mcp-evidence-*
        path: ${{ steps.plan.outputs.results }}
        merge-multiple: true

    - id: repin
      name: Push the safe repins
      if: steps.plan.outputs.repins == 'true' && inputs.branch != ''
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/action/push.sh"
      env:
        RESULTS: ${{ steps.plan.outputs.results }}
        REGISTRY: ${{ inputs.registry }}
        BRANCH: ${{ inputs.branch }}
        AFTER_REPIN: ${{ inputs.after-repin }}

    - name: Report
      if: inputs.mode != 'shard'
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/action/report.sh"
      env:
        BINARY: ${{ steps.plan.outputs.binary }}
        RESULTS: ${{ steps.plan.outputs.results }}
        MODE: ${{ inputs.mode }}
        COMMENT: ${{ inputs.comment }}
        BRANCH: ${{ inputs.branch }}
        INTO: ${{ steps.repin.outputs.into }}
        GITHUB_TOKEN: ${{ inputs.token }}
        MCP_EVIDENCE_LOGIN: ${{ inputs.login }}
