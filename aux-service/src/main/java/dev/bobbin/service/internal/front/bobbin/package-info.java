/** Bobbin's own protocol: blocks, spills and shuffle fetches for Bobbin's executors. */
@NullMarked
package dev.bobbin.service.internal.front.bobbin;

import org.jspecify.annotations.NullMarked;
