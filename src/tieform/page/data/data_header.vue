<template>
  <header>
    <h1>Tieform</h1>
    <b class="view-title">Your own data</b>
    <p :title="description">{{ description }}</p>
    <button class="secondary-button view-link" @click="showScenarios">Back to the scenarios</button>
  </header>
</template>

<script>
module.exports = {
  methods: {
    showScenarios() { window.dispatchEvent(new CustomEvent("tieform-select-view", { detail: { isData: false } })); },
  },
};
</script>
