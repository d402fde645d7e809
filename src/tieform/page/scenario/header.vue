<template>
  <header>
    <h1>Tieform</h1>
    <select aria-label="Scenario" :value="scenario_name" @change="select_scenario($event.target.value)">
      <option v-for="name in scenario_names" :key="name" :value="name">{{ name }}</option>
    </select>
    <p :title="description">{{ description }}</p>
    <button class="secondary-button" title="These settings, for tieform run" @click="download('yaml')">Download scenario</button>
    <button class="secondary-button" title="The whole run, as GEXF" @click="download('gexf')">Download for Gephi</button>
    <button class="secondary-button view-link" title="Open a file of your own" @click="showData">Your own data</button>
  </header>
</template>

<script>
module.exports = {
  methods: {
    showData() { window.dispatchEvent(new CustomEvent("tieform-select-view", { detail: { isData: true } })); },
  },
  watch: {
    file({ name, text }) {
      if (!name) return;
      const href = URL.createObjectURL(new Blob([text], { type: "application/octet-stream" }));
      Object.assign(document.createElement("a"), { href, download: name }).click();
      setTimeout(() => URL.revokeObjectURL(href), 60000);
      this.clear_file(null);
    },
  },
};
</script>
