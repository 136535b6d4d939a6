/**
 * The storage page and its JSON API, at an application's tracking URL. Nothing here changes what is
 * stored.
 */
@NullMarked
package dev.bobbin.master.internal.page;

import org.jspecify.annotations.NullMarked;
