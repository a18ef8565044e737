project:
  type: website

filters: [unlink.lua]

format:
  html:
    theme: cosmo
    css: styles.css
    toc: true
    code-overflow: wrap
    html-math-method: mathml

website:
  search: true
  page-navigation: true
  sidebar:
    style: docked
    collapse-level: 1
    contents:
      - index.ipynb
      - tutorial.ipynb
      - section: Paper
        contents: paper/*.ipynb
      - section: Methods and API
        contents: methods/**

metadata-files: [nbdev.yml]
