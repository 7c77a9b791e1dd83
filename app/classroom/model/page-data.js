// What `brakelab lesson` put into this page: the data sets, and the stops recorded in PyBullet.

export const page = JSON.parse(document.getElementById("page-data").textContent);
