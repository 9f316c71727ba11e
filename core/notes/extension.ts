/** The endings of a Markdown file's name. */
export const MARKDOWN = /\.(md|markdown)$/i;
