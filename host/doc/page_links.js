// The manual's pages link to each other as files, such as `from-thrust.md`. This points those links at the modules.
for (const link of document.querySelectorAll(".docblock a[href]")) {
  const [, page, section = ""] = link.getAttribute("href").match(/^([\w-]+)\.md(#.*)?$/) ?? [];
  if (page) link.href = `../${page.replaceAll("-", "_")}/index.html${section}`;
}
