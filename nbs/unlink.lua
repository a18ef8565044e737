-- The site is built from a clone and holds only the notebooks. So drop nbdev's links to a hosted
-- repository, and give the path of a manual page in place of a link to it.
function Link(link)
  if link.target:match("/blob/main/") then
    return pandoc.utils.stringify(link.content) == "source" and {} or link.content
  end
  -- nbdev also links any name in code font to a definition of that name, which may be unrelated or not shown.
  -- Keep those links for the public functions only.
  if #link.content == 1 and link.content[1].t == "Code" and link.target:match("%.html#") then
    return link.target:match("/methods/api/%w+%.html#%a[%w_]*$") and link or link.content
  end
  local page = link.target:match("^[./]+(docs/[^#]+)")
  if page then
    return link.content .. { pandoc.Str(" ("), pandoc.Code(page), pandoc.Str(")") }
  end
end
