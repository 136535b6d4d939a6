/** How records become bytes: codecs for common types, and the means to write one's own. */
@NullMarked
package dev.bobbin.codec;

import org.jspecify.annotations.NullMarked;
