<template>
  <span hidden></span>
</template>

<script>
// The fragment #data selects the data page, so the query keeps the scenario's settings.
module.exports = {
  mounted() {
    window.addEventListener("popstate", this.reportView);
    window.addEventListener("tieform-select-view", ({ detail }) => this.navigate(detail));
    this.reportView();
  },
  watch: {
    // A discarded estimate must stay neither on display nor pinned, where it would pass for the next.
    has_fitted(hasFitted) {
      const { pathname, search, hash } = window.location, query = new URLSearchParams(search);
      const [isOpen, isPinned] = ["scenario", "pinned.scenario"].map((key) => query.get(key) === this.fitted_name);
      if (hasFitted || !(isOpen || isPinned)) return;
      const rest = `${new URLSearchParams([...query].filter(([key]) => !(key.startsWith("pinned.") ? isPinned : isOpen)))}`;
      history.replaceState(null, "", pathname + (rest && `?${rest}`) + hash);
      window.dispatchEvent(new PopStateEvent("popstate"));
    },
  },
  methods: {
    reportView() { this.select_view(window.location.hash === "#data"); },
    navigate({ isData = false, scenario = "" }) {
      const { pathname, search } = window.location, query = scenario ? `?${new URLSearchParams({ scenario })}` : search;
      history.pushState(null, "", pathname + query + (isData ? "#data" : ""));
      if (scenario) window.dispatchEvent(new PopStateEvent("popstate"));
      else this.reportView();
      this.focusLink(isData ? ".data-page" : ".scenario-view", 600);
    },
    // The link that had the keyboard's focus is hidden, so its counterpart takes it when it appears.
    focusLink(view, attemptCount) {
      const link = document.querySelector(`${view} .view-link`);
      if (link?.offsetParent) link.focus();
      else if (attemptCount) setTimeout(() => this.focusLink(view, attemptCount - 1), 50);
    },
  },
};
</script>
