/** The read-only storage page and its JSON API, at an application's tracking URL. */
@NullMarked
package dev.bobbin.master.internal.page;

import org.jspecify.annotations.NullMarked;
