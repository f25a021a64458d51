// Runs in the main world. Removes speculation rules, because Chrome loads what they name without pausing for the
// policy.

new MutationObserver((changes) => {
  const rules = 'script[type="speculationrules" i]';
  const added = changes.flatMap((change) => [...change.addedNodes]).filter((node) => node.nodeType === Node.ELEMENT_NODE);
  const isLarge = added.length > 50;
  const found = isLarge ? document.querySelectorAll(rules) : added.flatMap((node) => (node.matches(rules) ? [node] : [...node.querySelectorAll(rules)]));
  for (const script of found) script.remove();
}).observe(document, { childList: true, subtree: true });
