<template>
  <aside class="sidebar data-panel" :class="{ 'is-drop-target': isDragging }" :aria-busy="String(!!status)">
    <nav v-if="state.is_read" role="tablist">
      <button role="tab" :aria-selected="String(tab === 'files')" @click="tab = 'files'">Files and audit</button>
      <button role="tab" :aria-selected="String(tab === 'reports')" @click="tab = 'reports'">Reports</button>
    </nav>
    <div v-show="tab === 'files' || !state.is_read" class="scroll">
      <div class="drop-zone" :class="{ compact: state.files.length }">
        <p>{{ state.files.length ? "Drop other files here, or" : "Drop a network here, or a file for each wave, with any table of agents" }}</p>
        <button :class="state.files.length ? 'secondary-button' : 'primary-button'" @click="pickFiles('replace')">Choose files</button>
        <input ref="picker" type="file" multiple hidden @change="sendPickedFiles">
      </div>
      <template v-if="!state.files.length">
        <p class="help">
          A list of ties, a matrix or a table of nominations, as CSV, text, Excel, Stata, SPSS or Parquet; or GraphML,
          GEXF, GML, Pajek, UCINET and others. Up to {{ limits.files }} files, with {{ formatSize(limits.bytes) }} in total.
        </p>
        <p class="help">
          Only this tab sees your files. The computer that runs Tieform deletes its copies when you close or reload the tab.
        </p>
      </template>
      <p class="status" role="status">{{ status }}</p>
      <p v-if="refusal || state.transfer_error" class="error-message" role="alert">{{ refusal || state.transfer_error }}</p>

      <section v-if="state.files.length">
        <ul class="file-list" aria-label="Files">
          <li v-for="file in state.files" :key="file.name">
            <p><b>{{ file.name }}</b> <span class="help">{{ formatSize(file.size) }}</span></p>
            <div class="actions">
              <span v-if="isSibling(file)" class="help">read with the ties</span>
              <select v-else :aria-label="`Role of ${file.name}`" :value="file.name === state.node_table ? 'nodes' : 'ties'"
                      @change="perform_action({ type: 'set_role', name: file.name, role: $event.target.value })">
                <option value="ties">{{ state.networks.length > 1 && getWave(file) ? `wave ${getWave(file)}` : "ties" }}</option>
                <option value="nodes">table of agents</option>
              </select>
              <button v-if="state.networks.length > 1 && getWave(file)" class="secondary-button"
                      :aria-label="`Move ${file.name} earlier`" :aria-disabled="String(getWave(file) === 1)"
                      @click="getWave(file) > 1 && perform_action({ type: 'move_earlier', name: file.name })">↑ Earlier</button>
              <button class="secondary-button" :aria-label="`Remove ${file.name}`"
                      @click="perform_action({ type: 'remove_file', name: file.name })">Remove</button>
            </div>
          </li>
        </ul>
        <div class="actions">
          <button class="secondary-button" @click="pickFiles('waves')">{{ state.networks.length ? "Add a wave" : "Add the ties" }}</button>
          <button v-if="!state.node_table" class="secondary-button" @click="pickFiles('nodes')">Add a table of agents</button>
          <button v-if="state.files.length > 1" class="secondary-button" @click="perform_action({ type: 'remove_all' })">Remove all</button>
        </div>
      </section>

      <div aria-live="polite">
        <fieldset v-for="(question, index) in state.questions" :key="index" class="question"
                  :class="{ open: question.answer_index === null }">
          <legend>{{ question.text }}</legend>
          <button v-for="(text, choice) in question.choices" :key="choice" :aria-pressed="String(choice === question.answer_index)"
                  @click="perform_action({ type: 'answer', index, choice })">{{ text }}</button>
          <p v-if="question.answer_index === null && !state.is_read" class="help">Choose one, or correct the file and drop it again.</p>
        </fieldset>
      </div>
      <p v-if="state.error" class="error-message" role="alert">{{ state.error }}</p>

      <section v-if="state.is_read" class="audit" aria-label="Audit">
        <h2>How it was read</h2>
        <p v-for="(line, index) in state.audit" :key="index">{{ line }}</p>
      </section>
      <details v-if="state.files.length">
        <summary>Reading options</summary>
        <p class="help">An empty option is inferred. A column is given by its name or its number, or as none.</p>
        <label v-for="option in state.options" :key="option.name" class="row field">
          <span>{{ option.label }}</span>
          <select v-if="option.choices.length" :value="option.value" @change="submitOption(option, $event)">
            <option value=""></option>
            <option v-for="choice in option.choices" :key="choice" :value="choice">{{ choice }}</option>
          </select>
          <input v-else type="text" :value="option.name in drafts ? drafts[option.name] : option.value"
                 @input="drafts = { ...drafts, [option.name]: $event.target.value }" @change="submitOption(option, $event)">
        </label>
      </details>
    </div>
    <div v-show="tab === 'reports' && state.is_read" class="scroll">
      <jupyter-widget v-for="child in children" :key="child" :widget="child"></jupyter-widget>
    </div>
  </aside>
</template>

<script>
module.exports = {
  data() {
    return { tab: "files", mode: "replace", refusal: "", drafts: {}, isDragging: false, isSending: false };
  },
  mounted() {
    // The whole window takes a drop, since the browser would otherwise leave the page for the file.
    for (const type of ["dragover", "dragleave", "drop"]) window.addEventListener(type, this.handleDrag);
    if (sessionStorage.getItem("tieform-files-lost"))
      this.refusal = "Tieform stopped or was out of reach, so its copies of your files and their reports are gone. Choose the files again.";
    sessionStorage.removeItem("tieform-files-lost");
  },
  watch: {
    "state.options": function (options, previous) {
      const isSame = (option, index) => option.value === previous[index].value;
      if (!options.every(isSame)) this.drafts = {};
    },
  },
  methods: {
    formatSize(bytes) { return bytes < 1e6 ? `${Math.ceil(bytes / 1e3)} kB` : `${+(bytes / 1e6).toFixed(1)} MB`; },
    getWave(file) { return this.state.networks.indexOf(file.name) + 1; },
    isSibling(file) { return !this.getWave(file) && file.name !== this.state.node_table; },
    submitOption({ name }, { target }) { this.perform_action({ type: "set_option", name, text: target.value }); },
    handleDrag(event) {
      if (!this.$el.offsetParent || !event.dataTransfer?.types.includes("Files")) return;
      event.preventDefault();
      this.isDragging = event.type === "dragover";
      if (event.type === "drop") this.sendFiles([...event.dataTransfer.files], "replace");
    },
    pickFiles(mode) {
      this.mode = mode;
      this.$refs.picker.multiple = mode !== "nodes";
      this.$refs.picker.click();
    },
    async sendPickedFiles({ target }) {
      await this.sendFiles([...target.files], this.mode);
      [target.value, this.mode] = ["", "replace"];
    },
    // The server checks the limits again, and counts the files that it already has.
    async sendFiles(files, mode) {
      if (!files.length || this.isSending) return;
      const { limits } = this, byteCount = files.reduce((sum, { size }) => sum + size, 0);
      [this.tab, this.refusal] = ["files", ""];
      if (files.length > limits.files || byteCount > limits.bytes) {
        this.refusal = `That is ${this.formatSize(byteCount)} in ${files.length} file${files.length > 1 ? "s" : ""}. ${limits.message}`;
        return;
      }
      this.isSending = true;
      try {
        const contents = await Promise.all(files.map((file) => file.arrayBuffer()));
        this.perform_action({ type: "begin_transfer", mode, files: files.map(({ name }, i) => [name, contents[i].byteLength]) });
        contents.forEach((content, index) => {
          for (let start = 0; start < content.byteLength; start += limits.chunk_bytes)
            this.append_chunk(index, [content.slice(start, start + limits.chunk_bytes)]);
        });
        this.perform_action({ type: "finish_transfer" });
      } catch (error) {
        this.refusal = "The browser could not open that. If it is a directory, choose the files in it.";
      } finally {
        this.isSending = false;
      }
    },
  },
};
</script>
