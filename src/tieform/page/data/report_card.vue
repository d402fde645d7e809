<template>
  <section class="report-card" :aria-label="`The ${command} report`">
    <h2>{{ command }}</h2>
    <p>{{ description }}</p>
    <p v-if="obstacle" class="help">{{ obstacle }}</p>
    <template v-else>
      <div v-for="field in visibleFields" :key="field.name">
        <details v-if="field.is_multiple" :open="field.name === 'outcomes'">
          <summary>{{ field.label }}: {{ getValue(field).join(", ") || (field.name === "terms" ? "default" : "none") }}</summary>
          <p class="help">{{ field.help }}</p>
          <label v-for="choice in field.choices" :key="choice.value" class="choice">
            <input type="checkbox" :checked="getValue(field).includes(choice.value)" @change="toggleChoice(field, choice.value)">
            <span>{{ choice.label }} <span class="help">{{ choice.help }}</span></span>
          </label>
        </details>
        <template v-else>
          <label class="row field">
            <span>{{ field.label }}</span>
            <select :value="getValue(field)" @change="setValue(field, $event.target.value)">
              <option v-for="choice in field.choices" :key="choice.value" :value="choice.value">{{ choice.label }}</option>
            </select>
          </label>
          <p class="help">{{ field.help || field.choices.find(({ value }) => value === getValue(field)).help }}</p>
        </template>
      </div>
      <div class="actions">
        <button :class="job.is_running || reportUrl ? 'secondary-button' : 'primary-button'" @click="toggleJob">
          {{ job.is_running ? "Stop" : `Make the ${command} report` }}
        </button>
        <progress v-if="job.is_running && job.percent === null" aria-label="Progress"></progress>
        <progress v-else-if="job.is_running" key="known" aria-label="Progress" max="100" :value="job.percent"></progress>
      </div>
      <p class="status" role="status">{{ job.is_running ? job.status : reportUrl ? "The report is ready." : "" }}</p>
      <p v-if="job.error" class="error-message" role="alert">{{ job.error }}</p>
      <template v-if="reportUrl">
        <p v-if="submitted !== serialisedValues" class="help">It was made before you changed the choices above.</p>
        <div class="actions">
          <a class="primary-button" :href="reportUrl" target="_blank" rel="noopener">Open the report</a>
          <button v-if="job.scenario_name" class="secondary-button" @click="openScenario">Try what-ifs on this model</button>
        </div>
        <p class="downloads">
          Download:
          <button v-for="name in [job.archive, ...job.files]" :key="name" @click="download(name)">{{ name }}</button>
        </p>
        <p v-if="job.files.includes('fitted.yaml')" class="help">
          To use fitted.yaml later, keep it in one directory with your files. {{ job.note }}
        </p>
      </template>
      <template v-if="job.command_line">
        <p class="help">The same in a terminal, in the directory of your files:</p>
        <p class="command"><span v-for="(word, index) in job.command_line.split(/(?<= )/)" :key="index">{{ word }}</span></p>
      </template>
    </template>
  </section>
</template>

<script>
module.exports = {
  data() {
    return { values: {}, submitted: "", reportUrl: "" };
  },
  computed: {
    visibleFields() {
      return this.fields.filter(({ requires }) => !requires || this.getValue(this.fields.find(({ name }) => name === requires)).length);
    },
    serialisedValues() { return JSON.stringify(Object.fromEntries(this.visibleFields.map((field) => [field.name, this.getValue(field)]))); },
  },
  watch: {
    // A blob's URL is known only to this tab, and is revoked when it closes.
    report_html(html) {
      URL.revokeObjectURL(this.reportUrl);
      this.reportUrl = html && URL.createObjectURL(new Blob([html], { type: "text/html;charset=utf-8" }));
    },
    file({ name, content }) {
      if (!name) return;
      const bytes = Uint8Array.from(atob(content), (character) => character.charCodeAt(0));
      const href = URL.createObjectURL(new Blob([bytes], { type: "application/octet-stream" }));
      Object.assign(document.createElement("a"), { href, download: name }).click();
      setTimeout(() => URL.revokeObjectURL(href), 60000);
      this.clear_file(null);
    },
  },
  methods: {
    // Other files have other choices, so a value counts only while it is offered.
    getValue({ name, choices, is_multiple: isMultiple }) {
      const offered = choices.map(({ value }) => value), chosen = this.values[name];
      if (isMultiple) return offered.filter((value) => chosen?.includes(value));
      return offered.includes(chosen) ? chosen : offered[0];
    },
    setValue({ name }, value) { this.values = { ...this.values, [name]: value }; },
    toggleChoice(field, value) {
      const chosen = this.getValue(field);
      this.setValue(field, chosen.includes(value) ? chosen.filter((other) => other !== value) : [...chosen, value]);
    },
    toggleJob() {
      if (this.job.is_running) return this.stop_report(null);
      this.submitted = this.serialisedValues;
      this.start_report(JSON.parse(this.submitted));
    },
    openScenario() { window.dispatchEvent(new CustomEvent("tieform-select-view", { detail: { scenario: this.job.scenario_name } })); },
  },
};
</script>
