<template>
  <dialog role="alertdialog" aria-labelledby="disconnection-title" @close="setBlocked(isBlocked)">
    <h2 id="disconnection-title">Tieform does not answer</h2>
    <p>Nothing on this page can change until it does. If <b>tieform app</b> has stopped, start it again.</p>
    <p>The page will then come back by itself, with the settings that are kept in its address.</p>
  </dialog>
</template>

<script>
module.exports = {
  data() {
    return { isBlocked: false, isConnected: true, needsReload: false };
  },
  mounted() {
    window.addEventListener("popstate", () => this.open_query(this.getQuery()));
    // Solara ends the session when the page is left, so a page from the browser's cache is dead.
    window.addEventListener("pageshow", ({ persisted }) => persisted && window.location.reload());
    // Solara ends it on `beforeunload`, which a browser may skip.
    window.addEventListener("pagehide", () => window.dispatchEvent(new Event("beforeunload")));
    // `app` is Solara's root component. Its own notice leaves the keyboard working, and never recovers.
    window.app.$watch("connectionStatus", (status) => {
      this.isConnected = status === "connected";
      if (this.isConnected) return window.dispatchEvent(new Event("tieform-reconnect"));
      // The address restores everything but files, so only a tab with files resumes its session.
      this.needsReload = this.needsReload || !this.hasFiles();
      this.setBlocked(true);
    });
    window.app.$watch("needsRefresh", () => this.setBlocked((this.needsReload = true))); // the session is gone
    this.pollServer();
  },
  watch: {
    // An answer to Back also sets the address, in case an earlier edit was answered after Back.
    location({ query, is_new: isNew }) {
      if (query === this.getQuery()) return;
      history[isNew ? "pushState" : "replaceState"](null, "", query ? `?${query}` : window.location.pathname);
    },
  },
  methods: {
    getQuery() { return window.location.search.slice(1); },
    hasFiles() { return !!document.querySelector(".file-list"); },
    // A modal dialog makes every control inert. If Escape closes it, it is opened again.
    setBlocked(isBlocked) {
      this.isBlocked = isBlocked;
      if (isBlocked !== this.$el.open) this.$el[isBlocked ? "showModal" : "close"]();
    },
    // Polling also detects a server that is suspended or unreachable, whose socket stays open.
    async pollServer() {
      const { needsReload } = this, options = { cache: "no-store", signal: AbortSignal.timeout(10000) };
      const isReady = await fetch("/readyz", options).then((response) => response.ok, () => false);
      if (isReady && needsReload) {
        if (this.hasFiles()) sessionStorage.setItem("tieform-files-lost", "true");
        return window.location.reload();
      }
      // Solara's own attempts back off to a minute, and then end.
      if (isReady && !this.isConnected) window.solara.debug?.kernel().reconnect().catch(() => {});
      this.setBlocked(!isReady || !this.isConnected || this.needsReload);
      setTimeout(this.pollServer, 2000);
    },
  },
};
</script>
