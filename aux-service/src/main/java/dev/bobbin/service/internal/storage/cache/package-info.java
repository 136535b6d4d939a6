/** The read caches that all applications share: open files and index pages. */
@NullMarked
package dev.bobbin.service.internal.storage.cache;

import org.jspecify.annotations.NullMarked;
