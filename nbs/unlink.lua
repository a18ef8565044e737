-- nbdev links each symbol to a hosted repository. The site is built from a clone, so drop those links.
function Link(link)
  if link.target:match("/blob/main/") then
    return pandoc.utils.stringify(link.content) == "source" and {} or link.content
  end
end
